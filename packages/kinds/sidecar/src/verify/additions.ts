// What a sidecar adds beside its own containers and volumes must be there. The author's values win, as at injection,
// except in the labels and annotations that the sidecar reads, which read-metadata.ts compares.
import { getField, TextMap } from '@kube-usher/admission-types';
import { formatPath, type Path } from '@kube-usher/documents';
import { entriesOf, textOf, type Pod } from '@kube-usher/kubernetes';
import { merge } from '@kube-usher/patch-builder';
import { holds } from '../holds.ts';
import type { RenderedSidecar } from '../render.ts';

export interface Lack {
  /** As a message names it, such as `env[HTTP_PROXY]`. */
  readonly field: string;
  /** From the root of the Pod. */
  readonly path: Path;
  readonly container?: string;
}

export function lacksOfPod({ metadata, spec }: RenderedSidecar, pod: Pod): Lack[] {
  const rest = { ...spec, containers: undefined, initContainers: undefined, volumes: undefined };
  return lacksOf(pod, { metadata, spec: rest });
}

/** It stops once it has found `limit`. */
export function lacksOfAppContainers({ appContainers, containers }: RenderedSidecar, pod: Pod, limit: number): Lack[] {
  const additions = new TextMap<object | undefined>(
    appContainers.map(({ container }) => [textOf(container.name), container]),
  );
  for (const { container } of containers) additions.set(container.name, undefined);
  const lacks: Lack[] = [];
  for (const list of ['initContainers', 'containers'] as const) {
    for (const [index, actual] of entriesOf(pod.spec?.[list]).entries()) {
      if (lacks.length >= limit) return lacks;
      const container = textOf(actual.name);
      const addition = additions.get(container);
      for (const { field, path } of addition ? lacksOf(actual, addition) : []) {
        lacks.push({ field, path: ['spec', list, index, ...path], container });
      }
    }
  }
  return lacks;
}

/** What a merge would add, less what is missing only because the API server does not store it. */
function lacksOf(actual: object, addition: object): Lack[] {
  const lacks: Lack[] = [];
  merge(actual, addition, {
    onAdd(steps, value) {
      const path = steps.filter((step) => typeof step === 'string');
      const last = steps.at(-1);
      const wanted = typeof last === 'string' ? value : [value];
      if (holds(path.reduce<unknown>(getField, actual), wanted, 'any', path.at(-1))) return;
      lacks.push({ field: formatPath(path) + (typeof last === 'object' ? `[${last.key}]` : ''), path });
    },
  });
  return lacks;
}
