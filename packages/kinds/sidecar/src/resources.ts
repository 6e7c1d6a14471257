// A sidecar's requests and limits, where they meet the Pod's.
import { getField, TextMap } from '@kube-usher/admission-types';
import {
  compareQuantities,
  isPodLevelResource,
  limitRangerFills,
  type Container,
  type Pod,
  type ResourceRequirements,
} from '@kube-usher/kubernetes';
import { merge } from '@kube-usher/patch-builder';

export type Side = 'requests' | 'limits';
export type ResourceTest = (side: Side, resource: string) => boolean;

/** Without the requests and limits that `isDropped` names, and without a side that this leaves empty. */
export function dropResources(
  resources: ResourceRequirements | undefined,
  isDropped: ResourceTest,
): ResourceRequirements {
  const { requests, limits, ...left } = resources ?? {};
  const result: ResourceRequirements = left;
  for (const [side, values] of [
    ['requests', requests],
    ['limits', limits],
  ] as const) {
    const entries = Object.entries(values ?? {}).filter(([resource]) => !isDropped(side, resource));
    if (entries.length > 0) result[side] = Object.fromEntries(entries);
  }
  return result;
}

/** A Pod's own `spec.resources` bounds the sum of its containers', so adding to that could make the Pod invalid. */
export function withoutPodLevel<T extends Partial<Container>>(
  container: T,
  pod: Pod,
  onDrop: (name: string) => void,
): T {
  if (!pod.spec?.resources || !container.resources) return container;
  const resources = dropResources(container.resources, (_side, resource) => {
    const isDropped = isPodLevelResource(pod, resource);
    if (isDropped) onDrop(resource);
    return isDropped;
  });
  return { ...container, resources };
}

/** Where the user set one side and the template the other, the template's moves so that request stays within limit. */
export function yieldTo(user: ResourceRequirements | undefined, container: Container): Container {
  const { requests, limits } = container.resources ?? {};
  const moved = { requests: { ...requests }, limits: { ...limits } };
  let isMoved = false;
  for (const [resource, request] of Object.entries(requests ?? {})) {
    const limit = getField(limits, resource) as string | undefined;
    if (limit === undefined || !(compareQuantities(request, limit) > 0)) continue;
    if (getField(user?.limits, resource) === undefined) moved.limits[resource] = request;
    else if (getField(user?.requests, resource) === undefined) moved.requests[resource] = limit;
    isMoved = true;
  }
  return isMoved ? { ...container, resources: { ...container.resources, ...moved } } : container;
}

/** Those of the container's requests and limits that a LimitRange filled in. Undefined when there are none. */
export function onlyLimitRangerFills({ name, resources }: Container, pod: Pod): ResourceRequirements | undefined {
  const isFilled = limitRangerTest(pod)(name);
  const { claims, ...filled } = dropResources(resources, (side, resource) => !isFilled(side, resource));
  return Object.keys(filled).length === 0 ? undefined : filled;
}

/** LimitRanger does not run after the API server's second pass, so a container replaced then keeps what it filled in. */
export function keepLimitRangerFills(container: Container, old: Container, pod: Pod): Container {
  const resources = onlyLimitRangerFills(old, pod);
  return resources ? yieldTo(container.resources, merge(container, { resources })) : container;
}

/** For each container, a test of whether a LimitRange filled in one of its requests or limits. */
export function limitRangerTest(pod: Pod): (container: string) => ResourceTest {
  const byContainer = new TextMap<Record<Side, TextMap<true>>>();
  let last: { container: string; sides: Record<Side, TextMap<true>> } | undefined;
  for (const { container, side, resource } of limitRangerFills(pod)) {
    // One clause names a container once for many resources, and a long name is slow to look up.
    if (last?.container !== container) {
      last = { container, sides: byContainer.get(container) ?? { requests: new TextMap(), limits: new TextMap() } };
      byContainer.set(container, last.sides);
    }
    last.sides[side].set(resource, true);
  }
  return (container) => {
    const sides = typeof container === 'string' ? byContainer.get(container) : undefined;
    return (side, resource) => sides?.[side].has(resource) === true;
  };
}
