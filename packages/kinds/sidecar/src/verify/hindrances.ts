// A container can have every rendered field, and still be kept from running by a limit or by the Pod's own settings.
import { getField, quote } from '@kube-usher/admission-types';
import { compareQuantities, type Container, type Pod } from '@kube-usher/kubernetes';
import type { ExaminedSidecar } from './examination.ts';
import type { Difference } from './likeness.ts';

/** A container runtime needs about this much to start any process. */
const LEAST_MEMORY = '6Mi';

export interface Hindrance extends Difference {
  readonly container: string;
  /** Where the container stands in the Pod. */
  readonly list: string;
  readonly index: number;
}

/** A container that differs from its rendering in the same field is reported for that alone. */
export function hindrancesOf({ rendered, parts }: ExaminedSidecar, pod: Pod): Hindrance[] {
  // The parts start with the containers, in the same order.
  return rendered.containers.flatMap(({ templateResources }, at) => {
    const part = parts[at];
    if (!part?.found) return [];
    const { name: container, list, found, differences } = part;
    const actual = found.actual as Container;
    return [lowLimitOf(actual, templateResources), forbiddenRootOf(actual, pod)].flatMap((one) =>
      one && !differences.some(({ path }) => path[0] === one.path[0])
        ? { ...one, container, list, index: found.index }
        : [],
    );
  });
}

function lowLimitOf({ resources }: Container, template: Container['resources']): Difference | undefined {
  for (const [resource, least] of Object.entries({ memory: LEAST_MEMORY, ...template?.requests })) {
    const limit = getField(resources?.limits, resource);
    const isLow = compareQuantities(limit, least) < 0;
    if (!isLow || compareQuantities(limit, getField(template?.limits, resource)) === 0) continue;
    const text = `its ${resource} limit is below ${quote(least)}; raise the limit to at least that`;
    return { path: ['resources', 'limits', resource], text };
  }
  return undefined;
}

/** The kubelet does not start such a container. Each of the two fields comes from the Pod unless the container has it. */
function forbiddenRootOf({ securityContext: own }: Container, { spec }: Pod): Difference | undefined {
  const inherited = spec?.securityContext;
  const isRoot = (own?.runAsUser ?? inherited?.runAsUser) === 0;
  if (!isRoot || (own?.runAsNonRoot ?? inherited?.runAsNonRoot) !== true) return undefined;
  const text = "it would have both runAsUser: 0 and runAsNonRoot: true; set these only on the Pod's own containers";
  return { path: ['securityContext'], text };
}
