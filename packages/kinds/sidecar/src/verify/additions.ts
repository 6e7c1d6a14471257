// What a sidecar adds beside its own containers and volumes must be there. The author's values win, as at injection.
import { getField } from '@kube-usher/admission-types';
import { formatPath, type Path } from '@kube-usher/documents';
import { entriesOf, type Pod } from '@kube-usher/kubernetes';
import { merge } from '@kube-usher/patch-builder';
import { holds } from '../holds.ts';
import type { Comparison } from './comparison.ts';

export interface Lack {
  /** As a message names it, such as `env[HTTP_PROXY]`. */
  readonly field: string;
  /** From the root of the Pod. */
  readonly path: Path;
  readonly container?: string;
}

export function lacksOfPod({ rendered: { metadata, spec } }: Comparison, pod: Pod): Lack[] {
  const rest = { ...spec, containers: undefined, initContainers: undefined, volumes: undefined };
  return lacksOf(pod, { metadata, spec: rest });
}

export function lacksOfAppContainers({ rendered, containers }: Comparison, pod: Pod): Lack[] {
  const additions = new Map(rendered.appContainers.map(({ container }) => [container.name, container]));
  return (['initContainers', 'containers'] as const).flatMap((list) =>
    entriesOf(pod.spec?.[list]).flatMap((actual, index) => {
      const addition = containers.has(actual.name) ? undefined : additions.get(actual.name);
      return (addition ? lacksOf(actual, addition) : []).map(({ field, path }) => ({
        field,
        path: ['spec', list, index, ...path],
        container: typeof actual.name === 'string' ? actual.name : '',
      }));
    }),
  );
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
