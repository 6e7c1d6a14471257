import { quote } from '@kube-usher/admission-types';
import type { SourceDocument } from '@kube-usher/documents';
import { INJECT_KEY, INJECTION_LABELS, Refusal, SIDECARS_ANNOTATION } from '@kube-usher/kind-sidecar';
import { containersOf, type Pod } from '@kube-usher/kubernetes';
import { NO_FINDINGS, type Finding, type Section } from './check.ts';
import { lacksOfAppContainers, lacksOfPod, type Lack } from './sidecar-additions.ts';
import type { Compare } from './sidecar-comparison.ts';
import type { Difference } from './sidecar-likeness.ts';
import type { SidecarFinder } from './sidecars.ts';
import { isTemplate } from './subject.ts';

const CHECK = 'requiredSidecars';

export function compileRequiredSidecars(
  names: readonly string[],
  source: SourceDocument,
  findSidecar: SidecarFinder,
): Section {
  const sidecars = names.map((name, index) => ({ name, compare: findSidecar(name, source, ['spec', CHECK, index]) }));
  return {
    name: CHECK,
    checks: [],
    judge(subject) {
      const { pod } = subject;
      if (!pod || isTemplate(subject)) return NO_FINDINGS;
      return sidecars.flatMap(({ name, compare }) =>
        findingsOf(name, compare(subject), pod, subject.before === undefined),
      );
    },
  };
}

function findingsOf(sidecar: string, result: ReturnType<Compare>, pod: Pod, isNew: boolean): Finding[] {
  if (result instanceof Error)
    return [{ check: CHECK, message: result.message, isError: !(result instanceof Refusal) }];

  const present = new Set(containersOf(pod.spec).map(({ name }) => name));
  if (result.containers.size > 0 && ![...result.containers.keys()].some((name) => present.has(name))) {
    return [
      { check: CHECK, message: `the Pod does not run the sidecar ${sidecar}; ${remedyForAbsence(sidecar, pod)}` },
    ];
  }
  const describe =
    (kind: 'container' | 'volume') =>
    ([name, difference]: readonly [string, Difference | undefined]): Finding[] => {
      if (!difference) return [];
      const message = `${kind} ${quote(name)} ${difference.text}, against what the sidecar ${sidecar} renders; leave the sidecar's parts to the injector`;
      return [{ check: CHECK, message, path: difference.path, [kind]: name }];
    };
  const describeLack = ({ field, path, container }: Lack): Finding => {
    const owner = container === undefined ? 'the Pod' : `container ${quote(container)}`;
    const message = `${owner} lacks ${field}, which the sidecar ${sidecar} adds; leave the sidecar's parts to the injector`;
    return { check: CHECK, message, path, container };
  };
  return [
    ...[...result.containers].flatMap(describe('container')),
    ...[...result.volumes].flatMap(describe('volume')),
    ...lacksOfAppContainers(result, pod).map(describeLack),
    // A running Pod must be able to lose a label, a finalizer or a scheduling gate.
    ...(isNew ? lacksOfPod(result, pod) : []).map(describeLack),
  ];
}

function remedyForAbsence(sidecar: string, { spec }: Pod): string {
  if (spec?.hostNetwork) return 'remove hostNetwork, or have the Sidecar set allowHostNetwork';
  const labels = Object.entries(INJECTION_LABELS).map(([key, value]) => `${key}=${value}`);
  return `remove any ${INJECT_KEY}: "false", add ${sidecar} to ${SIDECARS_ANNOTATION} unless it is a default, and label the namespace ${labels.join()}`;
}
