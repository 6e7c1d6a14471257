import { quote } from '@kube-usher/admission-types';
import { INJECT_KEY, INJECTION_LABELS, type Finding } from '@kube-usher/engine';
import { containersOf, type Pod } from '@kube-usher/kubernetes';
import { InjectionDenied } from '../injection-denied.ts';
import { SIDECARS_ANNOTATION } from '../names.ts';
import { lacksOfAppContainers, lacksOfPod, type Lack } from './additions.ts';
import type { ComparisonResult } from './comparison.ts';
import type { Difference } from './likeness.ts';

type PodDifference = Omit<Finding, 'check'>;

export function differencesOf(sidecar: string, result: ComparisonResult, pod: Pod, isNew: boolean): PodDifference[] {
  if (result instanceof Error) return [{ message: result.message, isError: !(result instanceof InjectionDenied) }];

  const present = new Set(containersOf(pod.spec).map(({ name }) => name));
  if (result.containers.size > 0 && ![...result.containers.keys()].some((name) => present.has(name))) {
    return [{ message: `the Pod does not run the sidecar ${sidecar}; ${remedyForAbsence(sidecar, pod)}` }];
  }
  const describe =
    (kind: 'container' | 'volume') =>
    ([name, difference]: readonly [string, Difference | undefined]): PodDifference[] => {
      if (!difference) return [];
      const message = `${kind} ${quote(name)} ${difference.text}, against what the sidecar ${sidecar} renders; leave the sidecar's parts to the injector`;
      return [{ message, path: difference.path, [kind]: name }];
    };
  const describeLack = ({ field, path, container }: Lack): PodDifference => {
    const owner = container === undefined ? 'the Pod' : `container ${quote(container)}`;
    const message = `${owner} lacks ${field}, which the sidecar ${sidecar} adds; leave the sidecar's parts to the injector`;
    return { message, path, container };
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
