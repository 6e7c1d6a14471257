import { canonicalJson, getField, TextMap } from '@kube-usher/admission-types';
import { mergeKey } from './merge-keys.ts';

/**
 * For each entry of `list`, the index of the same entry in `other`, or -1. Entries are the same by the merge key of
 * `field`, or else by name, or else by what they hold. Twins pair up in order.
 */
export function pairEntries(field: string, list: readonly unknown[], other: readonly unknown[]): number[] {
  const placesOf = indexEntries(other, (entry) => identify(field, entry));
  return list.map((entry) => placesOf(entry)?.pop() ?? -1);
}

/** Gives the indexes in `list`, last first, of the entries that have the same identity as a given one. */
export function indexEntries(
  list: readonly unknown[],
  identityOf: (entry: unknown) => string,
): (entry: unknown) => number[] | undefined {
  const places = new TextMap<number[]>();
  for (let index = list.length - 1; index >= 0; index--) {
    const identity = identityOf(list[index]);
    const twins = places.get(identity);
    if (twins) twins.push(index);
    else places.set(identity, [index]);
  }
  return (entry) => places.get(identityOf(entry));
}

function identify(field: string, entry: unknown): string {
  const key = mergeKey(field, entry) ?? getField(entry, 'name');
  return typeof key === 'string' ? `key ${key}` : canonicalJson([entry]);
}
