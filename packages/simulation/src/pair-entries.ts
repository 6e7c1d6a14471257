import { isObject, toJson } from '@kube-usher/admission-types';
import { mergeKey } from '@kube-usher/patch-builder';

/**
 * For each entry of `list`, the index of the same entry in `other`, or -1. Entries are the same by the merge key of
 * `field`, or else by what they hold. Twins pair up in order.
 */
export function pairEntries(field: string, list: readonly unknown[], other: readonly unknown[]): number[] {
  const places = new Map<string, number[]>();
  for (let index = other.length - 1; index >= 0; index--) {
    const identity = identify(field, other[index]);
    const twins = places.get(identity);
    if (twins) twins.push(index);
    else places.set(identity, [index]);
  }
  return list.map((entry) => places.get(identify(field, entry))?.pop() ?? -1);
}

function identify(field: string, entry: unknown): string {
  return mergeKey(field, entry) ?? toJson([essence(entry)]);
}

/** Without the order of keys and the empty values, which do not survive the API server. */
function essence(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(essence);
  if (!isObject(value)) return value;
  return Object.keys(value)
    .sort()
    .flatMap((key) => (value[key] == null || value[key] === '' ? [] : [[key, essence(value[key])]]));
}
