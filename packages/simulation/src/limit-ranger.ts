// The LimitRanger admission plugin.
import { getField } from '@kube-usher/admission-types';
import {
  canonicalQuantity,
  containerDefaultsOf,
  containersOf,
  entriesOf,
  parseQuantity,
  podTotal,
  type LimitRange,
  type Pod,
} from '@kube-usher/kubernetes';

type Side = 'requests' | 'limits';
type Item = NonNullable<NonNullable<LimitRange['spec']>['limits']>[number];

/** Fills in missing requests and limits, in place, and lists them in the plugin's annotation. */
export function fillFromLimitRanges(pod: Pod, ranges: readonly LimitRange[]): void {
  for (const range of ranges) {
    const defaults = containerDefaultsOf(range);
    const clauses: string[] = [];
    for (const list of ['containers', 'initContainers'] as const) {
      for (const container of entriesOf(pod.spec?.[list])) {
        for (const side of ['requests', 'limits'] as const) {
          const own = container.resources?.[side];
          const missing = Object.keys(defaults[side]).filter((resource) => getField(own, resource) === undefined);
          if (missing.length === 0) continue;
          const filled = Object.fromEntries(missing.map((key) => [key, canonicalQuantity(defaults[side][key])]));
          container.resources = { ...container.resources, [side]: { ...own, ...filled } };
          const noun = list === 'containers' ? 'container' : 'init container';
          clauses.push(`${missing.sort().join(', ')} ${side.slice(0, -1)} for ${noun} ${container.name}`);
        }
      }
    }
    if (clauses.length === 0) continue;
    const annotation = { 'kubernetes.io/limit-ranger': `LimitRanger plugin set: ${clauses.join('; ')}` };
    pod.metadata = { ...pod.metadata, annotations: { ...pod.metadata?.annotations, ...annotation } };
  }
}

/** The bounds that the Pod breaks. */
export function limitRangeBreaches({ spec = {} }: Pod, range: LimitRange): string[] {
  return entriesOf(range.spec?.limits).flatMap((item) => {
    if (item.type === 'Pod') {
      const amountOf: AmountOf = (side, resource) =>
        parseQuantity(getField(spec.resources?.[side], resource)) ?? podTotal(spec, side, resource)?.value;
      return breachesOf(item, amountOf).map((breach) => `the Pod ${breach}`);
    }
    return (item.type === 'Container' ? containersOf(spec) : []).flatMap(({ name, resources }) =>
      breachesOf(item, (side, resource) => parseQuantity(getField(resources?.[side], resource))).map(
        (breach) => `container "${name}" ${breach}`,
      ),
    );
  });
}

type AmountOf = (side: Side, resource: string) => bigint | undefined;

function breachesOf(item: Item, amountOf: AmountOf): string[] {
  const check = (
    bounds: Item['min'],
    needs: (resource: string) => string,
    holds: (bound: bigint, request?: bigint, limit?: bigint) => boolean,
  ): string[] =>
    Object.entries(bounds ?? {}).flatMap(([resource, bound]) =>
      holds(parseQuantity(bound) ?? 0n, amountOf('requests', resource), amountOf('limits', resource))
        ? []
        : `needs ${needs(resource)} ${String(canonicalQuantity(bound))}`,
    );
  return [
    ...check(
      item.min,
      (resource) => `a ${resource} request of at least`,
      (min, request, limit) => request !== undefined && request >= min && (limit ?? min) >= min,
    ),
    ...check(
      item.max,
      (resource) => `a ${resource} limit of at most`,
      (max, request, limit) => limit !== undefined && limit <= max && (request ?? max) <= max,
    ),
    ...check(
      item.maxLimitRequestRatio,
      (resource) => `a ratio of ${resource} limit to request of at most`,
      (ratio, request = 0n, limit = 0n) => request > 0n && limit > 0n && limit * 10n ** 9n <= ratio * request,
    ),
  ];
}
