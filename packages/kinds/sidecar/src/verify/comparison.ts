import { quote } from '@kube-usher/admission-types';
import { DocumentError, type Path } from '@kube-usher/documents';
import {
  andThen,
  isTemplate,
  oncePerSubject,
  type Awaitable,
  type CompareWithSidecar,
  type MutatingEngine,
  type SidecarComparison,
  type StepContext,
  type Subject,
} from '@kube-usher/engine';
import { allContainersOf, containersOf, entriesOf, requestFor, type Container, type Pod } from '@kube-usher/kubernetes';
import { merge } from '@kube-usher/patch-builder';
import type { SidecarFamily } from '../family.ts';
import { InjectionDenied } from '../injection-denied.ts';
import type { RenderedSidecar } from '../render.ts';
import { onlyLimitRangerFills } from '../resources.ts';
import { differencesOf } from './differences.ts';
import { containerDifference, volumeDifference, type Difference } from './likeness.ts';

/** How a Pod compares with what one Sidecar renders for it. */
export interface Comparison {
  readonly rendered: RenderedSidecar;
  /** By name, for each of the rendered ones. Undefined where the Pod has that very thing. */
  readonly containers: ReadonlyMap<string, Difference | undefined>;
  readonly volumes: ReadonlyMap<string, Difference | undefined>;
}

/** The error stands in when the sidecar cannot be rendered for the Pod. */
export type ComparisonResult = Comparison | InjectionDenied | DocumentError;

/** No registry is asked. The answer only shows which images the defaulter would pin. */
const SOME_DIGEST = { digestOf: () => ({ digest: `sha256:${'0'.repeat(64)}` }), limitRangesOf: () => [] };

export function createComparer(name: string, injector: SidecarFamily, defaulter: MutatingEngine): CompareWithSidecar {
  return oncePerSubject((subject, context: StepContext) =>
    andThen(compareWithSidecar(name, subject, context, injector, defaulter), (result): SidecarComparison => ({
      differences: () => differencesOf(name, result, subject.pod ?? {}, subject.before === undefined),
      whyNotOwn: (container, volume) => whyNotSidecar(result, container, volume),
    })),
  );
}

function compareWithSidecar(
  name: string,
  subject: Subject,
  context: StepContext,
  injector: SidecarFamily,
  defaulter: MutatingEngine,
): Awaitable<ComparisonResult> {
  const { request, namespace, pod = {} } = subject;
  // A running Pod's sidecars cannot follow its labels and annotations, so an update of those changes no rendering.
  const source = (isTemplate(subject) ? undefined : subject.before?.pod) ?? pod;
  const origin = {
    ...source,
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...source.metadata, namespace: request.namespace },
  };

  let rendered: RenderedSidecar;
  try {
    rendered = injector.render(name, origin, namespace) as RenderedSidecar;
  } catch (error) {
    if (error instanceof InjectionDenied || error instanceof DocumentError) return error;
    throw error;
  }

  const fresh = withRendering(origin, rendered);
  const replay = defaulter.review(requestFor(fresh, { userInfo: request.userInfo, dryRun: true }), {
    namespace,
    lookups: SOME_DIGEST,
    get signal() {
      return context.signal;
    },
  });
  return andThen(replay, (outcome) => {
    const defaulted = (): Pod => ('object' in outcome ? outcome.object : fresh);
    return {
      rendered,
      containers: compareContainers(pod, rendered, defaulted),
      volumes: compareVolumes(pod, rendered, defaulted),
    };
  });
}

function compareContainers(pod: Pod, sidecar: RenderedSidecar, defaulted: () => Pod): Comparison['containers'] {
  const all = allContainersOf(pod.spec);
  const previous = { initContainers: -1, containers: -1 };
  return new Map(
    sidecar.containers.map(({ list, container: rendered }): [string, Difference | undefined] => {
      const { name } = rendered;
      const index = entriesOf(pod.spec?.[list]).findIndex((container) => container.name === name);
      const actual = entriesOf(pod.spec?.[list])[index];
      if (!actual) return [name, { path: ['spec', list], text: `is missing from ${list}` }];

      const at = ['spec', list, index];
      if (all.filter((other) => other.name === name).length > 1) return [name, { path: at, text: 'is there twice' }];
      if (list === 'initContainers' && index < previous[list]) return [name, { path: at, text: 'starts too early' }];
      previous[list] = index;
      const expectation = { rendered, defaulted: () => named(containersOf(defaulted().spec), rendered) };
      return [name, under(at, containerDifference(actual, expectation, pod, sidecar.version.overridable))];
    }),
  );
}

function compareVolumes(pod: Pod, sidecar: RenderedSidecar, defaulted: () => Pod): Comparison['volumes'] {
  const volumes = entriesOf(pod.spec?.volumes);
  return new Map(
    entriesOf(sidecar.spec.volumes).map((rendered): [string, Difference | undefined] => {
      const { name } = rendered;
      const index = volumes.findIndex((volume) => volume.name === name);
      const actual = volumes[index];
      if (!actual) return [name, { path: ['spec', 'volumes'], text: 'is missing' }];

      const at = ['spec', 'volumes', index];
      if (volumes.findLast((other) => other.name === name) !== actual)
        return [name, { path: at, text: 'is there twice' }];
      const expectation = { rendered, defaulted: () => named(entriesOf(defaulted().spec?.volumes), rendered) };
      return [name, under(at, volumeDifference(actual, expectation))];
    }),
  );
}

/** The Pod with the sidecar's containers and volumes as the defaulter finds them: injected, and filled by any LimitRange. */
function withRendering(pod: Pod, { containers, spec }: RenderedSidecar): Pod {
  const waiting = new Map(containers.map(({ container }) => [container.name, container]));
  const injected = (own: Container): Container => {
    const rendered = waiting.get(own.name);
    waiting.delete(own.name);
    return rendered ? merge(rendered, { resources: onlyLimitRangerFills(own, pod) }) : own;
  };
  return {
    ...pod,
    spec: {
      ...pod.spec,
      initContainers: entriesOf(pod.spec?.initContainers).map(injected),
      containers: entriesOf(pod.spec?.containers).map(injected),
      volumes: entriesOf(pod.spec?.volumes).map((own) => named(entriesOf(spec.volumes), own)),
    },
  };
}

/** The entry with the name of `like`, or else `like` itself. */
function named<T extends { readonly name: string }>(entries: readonly T[], like: T): T {
  return entries.find(({ name }) => name === like.name) ?? like;
}

function under(at: Path, difference: Difference | undefined): Difference | undefined {
  return difference && { ...difference, path: [...at, ...difference.path] };
}

/** Why the container is not the sidecar's own, with the volumes that it renders. Undefined when it is. */
function whyNotSidecar(result: ComparisonResult, container: string, volume?: string): string | undefined {
  if (result instanceof Error) return result.message;
  if (!result.containers.has(container)) return `the sidecar has no container ${quote(container)}`;
  if (volume !== undefined && !result.volumes.has(volume)) return `the sidecar has no volume ${quote(volume)}`;
  const own = result.containers.get(container);
  if (own) return `container ${container} ${own.text}`;
  for (const [name, difference] of result.volumes) if (difference) return `volume ${name} ${difference.text}`;
  return undefined;
}
