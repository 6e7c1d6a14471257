import { charge } from '../budget.ts';
import { lookup } from './access.ts';
import { sortedKeysOf } from './compare.ts';
import { isArray, isObject, isSet, type Entry, type Value } from './value.ts';

/** The keys and values of a collection, in the order of the keys. A scalar has none. */
export function entriesOf(collection: Value): Entry[] {
  const keys = isArray(collection)
    ? [...collection.keys()]
    : isSet(collection)
      ? collection.sorted()
      : isObject(collection)
        ? sortedKeysOf(collection)
        : [];
  charge(4 * keys.length);
  return keys.map((key) => [key, isSet(collection) ? key : (lookup(collection, key) as Value)]);
}
