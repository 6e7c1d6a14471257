import { charge } from '../budget.ts';
import { keysOf, lookup, lookupPath } from '../values/access.ts';
import { ObjectBuilder, objectOf, RegoSet } from '../values/collections.ts';
import { equal } from '../values/compare.ts';
import { entriesOf } from '../values/entries.ts';
import { isArray, isObject, isSet, type RegoObject, type SetValue, type Value } from '../values/value.ts';
import { any, builtin, items, listOf, object, type Library, type Parameter } from './builtin.ts';

/** The keys that an array, a set or an object names. */
const keySet: Parameter<SetValue> = (value) => {
  const keys = isObject(value) ? keysOf(value) : items(value);
  return keys && RegoSet.of(keys);
};

function get(from: Value, key: Value, fallback: Value): Value | undefined {
  if (!isObject(from)) return undefined;
  if (isArray(key)) charge(key.length);
  const value = isArray(key) ? lookupPath(from, key) : lookup(from, key);
  return value === undefined ? fallback : value;
}

/** Merges objects, of which the later win. A value that is no object hides those before it. */
function union(all: readonly RegoObject[]): RegoObject {
  const histories = new ObjectBuilder();
  for (const [key, value] of all.flatMap(entriesOf)) {
    const history = histories.get(key) as Value[] | undefined;
    if (history && isObject(value) && isObject(history[0])) history.push(value);
    else histories.set(key, [value]);
  }
  return objectOf(
    entriesOf(histories.build()).map(([key, history]) => {
      const values = history as RegoObject[];
      return [key, values.length === 1 ? (values[0] as Value) : union(values)];
    }),
  );
}

function containsRun(whole: readonly Value[], run: readonly Value[]): boolean {
  const matchesAt = (start: number): boolean =>
    run.every((item, index) => {
      charge(1);
      return equal(whole[start + index] as Value, item);
    });
  for (let start = 0; start + run.length <= whole.length; start++) if (matchesAt(start)) return true;
  return false;
}

function isSubset(whole: Value, part: Value): boolean | undefined {
  if (isArray(whole) && isArray(part)) return containsRun(whole, part);
  if (isSet(part) && (isSet(whole) || isArray(whole))) {
    const members = isSet(whole) ? whole : RegoSet.of(whole);
    return items(part)?.every((member) => members.has(member));
  }
  if (!isObject(whole) || !isObject(part)) return undefined;
  return entriesOf(part).every(([key, value]) => {
    const held = lookup(whole, key);
    return held !== undefined && (equal(held, value) || (isArray(held) === isArray(value) && isSubset(held, value)));
  });
}

export const objects: Library = {
  'object.get': { arity: 3, run: get },
  'object.keys': builtin([object], (from) => RegoSet.of(keysOf(from))),
  'object.filter': builtin([object, keySet], (from, keys) =>
    objectOf(entriesOf(from).filter(([key]) => keys.has(key))),
  ),
  'object.remove': builtin([object, keySet], (from, keys) =>
    objectOf(entriesOf(from).filter(([key]) => !keys.has(key))),
  ),
  'object.subset': builtin([any, any], isSubset),
  'object.union': builtin([object, object], (a, b) => union([a, b])),
  'object.union_n': builtin([(value) => (isArray(value) ? listOf(object)(value) : undefined)], union),
};
