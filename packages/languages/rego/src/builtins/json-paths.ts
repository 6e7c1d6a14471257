// Builtins that take paths into a value. They work on sets and on keys of any type too, which JSON Patch libraries do not.
import { charge } from '../budget.ts';
import { lookup } from '../values/access.ts';
import { objectOf, RegoMap, RegoSet } from '../values/collections.ts';
import { equal } from '../values/compare.ts';
import { entriesOf } from '../values/entries.ts';
import { isArray, isObject, isSet, type Entry, type Value } from '../values/value.ts';
import { any, array, builtin, listOf, object, type Library, type Parameter } from './builtin.ts';

type Path = readonly Value[];

/** A list of keys, or a JSON Pointer whose first slash is optional. */
const path: Parameter<Path> = (value) => {
  if (typeof value !== 'string') return array(value);
  charge(4 + value.length);
  if (value === '') return [];
  return value
    .replace(/^\/+/, '')
    .split('/')
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
};

function rebuilt(like: Value, entries: readonly Entry[]): Value {
  const values = entries.map(([, value]) => value);
  return isArray(like) ? values : isSet(like) ? RegoSet.of(values) : objectOf(entries);
}

/** Keeps only what the paths lead to, or only the rest. */
function select(value: Value, paths: readonly Path[], keepsNamed: boolean, depth = 0): Value {
  if (!isArray(value) && !isSet(value) && !isObject(value)) return value;
  const byKey = new RegoMap();
  for (const keys of paths) {
    const key = keys[depth];
    if (key === undefined) continue;
    charge(2);
    const group = byKey.get(key) as Path[] | undefined;
    if (group) group.push(keys);
    else byKey.set(key, [keys]);
  }
  const entries = entriesOf(value).flatMap(([key, item]): Entry[] => {
    const group = byKey.get(isArray(value) ? (key as number).toString() : key) as Path[] | undefined;
    if (group?.every((keys) => keys.length > depth + 1)) return [[key, select(item, group, keepsNamed, depth + 1)]];
    return (group !== undefined) === keepsNamed ? [[key, item]] : [];
  });
  return rebuilt(value, entries);
}

function keyIn(parent: Value | undefined, key: Value): Value {
  if (!isArray(parent) || typeof key !== 'string') return key;
  return key === '-' ? parent.length : /^(?:0|[1-9]\d*)$/.test(key) ? Number(key) : key;
}

function valueAt(document: Value, keys: Path): Value | undefined {
  charge(keys.length);
  return keys.reduce<Value | undefined>((value, key) => lookup(value, keyIn(value, key)), document);
}

/** Adds a value at a path, or with none removes what is there. Undefined if the path does not allow it. */
function edited(parent: Value, keys: Path, added: Value | undefined, depth = 0): Value | undefined {
  const key = keyIn(parent, keys[depth] as Value);
  const held = lookup(parent, key);
  const isLast = depth === keys.length - 1;
  if (held === undefined && (!isLast || added === undefined)) return undefined;
  const item = isLast ? added : edited(held as Value, keys, added, depth + 1);
  if (!isLast && item === undefined) return undefined;
  const inserted = item === undefined ? [] : [item];
  if (isArray(parent)) {
    if (held === undefined && key !== parent.length) return undefined;
    charge(parent.length);
    return parent.toSpliced(key as number, isLast && added !== undefined ? 0 : 1, ...inserted);
  }
  if (isSet(parent) ? isLast && added !== undefined && !equal(key, added) : !isObject(parent)) return undefined;
  const others = entriesOf(parent).filter(([other]) => !equal(other, key));
  return rebuilt(parent, [...others, ...inserted.map((value): Entry => [key, value])]);
}

function add(document: Value | undefined, keys: Path, value: Value | undefined): Value | undefined {
  if (value === undefined || keys.length === 0) return value;
  return document === undefined ? undefined : edited(document, keys, value);
}

function remove(document: Value, keys: Path): Value | undefined {
  return keys.length === 0 ? undefined : edited(document, keys, undefined);
}

function applyOperation(document: Value | undefined, operation: Value): Value | undefined {
  const [target, from] = ['path', 'from'].map((name) => path(lookup(operation, name) ?? null));
  if (document === undefined || !target) return undefined;
  const value = lookup(operation, 'value');
  switch (lookup(operation, 'op')) {
    case 'add':
      return add(document, target, value);
    case 'remove':
      return remove(document, target);
    case 'replace':
      return add(remove(document, target), target, value);
    case 'move':
      return from && add(remove(document, from), target, valueAt(document, from));
    case 'copy':
      return from && add(document, target, valueAt(document, from));
    case 'test': {
      const held = valueAt(document, target);
      return held !== undefined && value !== undefined && equal(held, value) ? document : undefined;
    }
    default:
      return undefined;
  }
}

export const jsonPaths: Library = {
  'json.filter': builtin([object, listOf(path)], (document, paths) => select(document, paths, true)),
  'json.remove': builtin([object, listOf(path)], (document, paths) => select(document, paths, false)),
  'json.patch': builtin([any, array], (document, operations) =>
    operations.reduce<Value | undefined>(applyOperation, document),
  ),
};
