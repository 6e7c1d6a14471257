import { getField, isObject, setField, TextMap, type JsonObject } from '@kube-usher/admission-types';
import type { Path } from '@kube-usher/documents';
import { mergeKey } from '@kube-usher/patch-builder';

/** Where a value is in the request's object. Each place points to its parent, so depth adds nothing to its cost. */
export interface Place {
  readonly parent: Place | undefined;
  readonly step: string | number;
}

export function pathOf(place: Place): Path {
  const path = [];
  for (let at: Place | undefined = place; at; at = at.parent) path.push(at.step);
  return path.reverse();
}

/** A field of the request's object that the policy's object lacks. */
export interface Missing {
  readonly place: Place;
  readonly value: unknown;
  readonly restore: () => void;
}

/** In a built-in kind, these mean the same when empty as when absent. `emptyDir` and selectors do not. */
const PLAIN_STRUCTS = new Set(
  'metadata labels annotations status resources limits requests securityContext capabilities strategy'.split(' '),
);

interface Walk {
  readonly isBuiltIn: boolean;
  place: Place | undefined;
  readonly missing: Missing[];
}

/**
 * Undoes, in `after`, what decoding and encoding `before` can do without anyone meaning it: nulls and empty values that
 * come or go, and rounded integers. Returns the fields that are gone, which may or may not be meant.
 */
export function undoRoundTrip(before: JsonObject, after: JsonObject, isBuiltIn: boolean): Missing[] {
  const walk: Walk = { isBuiltIn, place: undefined, missing: [] };
  compareObjects(before, after, walk);
  return walk.missing;
}

function compare(before: unknown, after: unknown, step: string | number, walk: Walk): unknown {
  if (typeof before === 'bigint') return isRounded(before, after) ? before : after;
  if (before === after) return before;
  const parent = walk.place;
  walk.place = { parent, step };
  let isSame = false;
  if (isObject(before) && isObject(after)) isSame = compareObjects(before, after, walk);
  else if (Array.isArray(before) && Array.isArray(after)) isSame = compareLists(before, after, String(step), walk);
  else dropNulls(after);
  walk.place = parent;
  // Sharing what is unchanged also makes it free for the diff.
  return isSame ? before : after;
}

/** Returns whether the two are equal afterwards, as `compareLists` does. */
function compareObjects(before: JsonObject, after: JsonObject, walk: Walk): boolean {
  const missingBefore = walk.missing.length;
  let isSame = true;
  for (const key in after) {
    const [old, value] = [getField(before, key), after[key]];
    if (old === value) continue;
    if (old != null && value !== null) setField(after, key, compare(old, value, key, walk));
    else if (value === null || isBlank(key, dropNulls(value), walk)) Reflect.deleteProperty(after, key);
    isSame &&= !Object.hasOwn(after, key) || after[key] === old;
  }
  for (const key in before) {
    if (Object.hasOwn(after, key)) continue;
    const value = before[key];
    const restore = (): void => setField(after, key, value);
    if (value == null || isBlank(key, value, walk)) restore();
    else walk.missing.push({ place: { parent: walk.place, step: key }, value, restore });
  }
  return isSame && walk.missing.length === missingBefore;
}

function compareLists(before: readonly unknown[], after: unknown[], field: string, walk: Walk): boolean {
  const keyOf = (entry: unknown): string | undefined => {
    const name = mergeKey(field, entry) ?? getField(entry, 'name');
    return typeof name === 'string' || typeof name === 'number' ? String(name) : undefined;
  };
  let indexes: TextMap<number> | undefined;
  const indexOf = (key: string): number | undefined =>
    (indexes ??= new TextMap(before.map((entry, index) => [keyOf(entry) ?? '', index] as const))).get(key);
  after.forEach((entry, index) => {
    const key = keyOf(entry);
    // An entry with no key is looked for where it would be if the list had changed only at its end, or its start.
    const nearby = [index, index + before.length - after.length];
    const place =
      key === undefined
        ? nearby.find((at) => resembles(before[at], entry))
        : (nearby.find((at) => keyOf(before[at]) === key) ?? indexOf(key));
    if (place === undefined) dropNulls(entry);
    else after[index] = compare(before[place], entry, place, walk);
  });
  return before.length === after.length && after.every((entry, index) => entry === before[index]);
}

/** Whether `after` can be `before` less some fields: it has no text, number or flag that `before` lacks. */
function resembles(before: unknown, after: unknown): boolean {
  if (typeof before === 'bigint') return isRounded(before, after);
  if (!isObject(before) || !isObject(after)) return before === after || (Array.isArray(before) && Array.isArray(after));
  return Object.entries(after).every(
    ([key, value]) => typeof value === 'object' || resembles(getField(before, key), value),
  );
}

/** A double is written either with all of its digits, or with as few as identify it. */
function isRounded(exact: bigint, value: unknown): boolean {
  const double = Number(exact);
  if (typeof value !== 'bigint') return value === double;
  return value === exact || value === BigInt(double) || String(value) === String(double);
}

function isBlank(key: string, value: unknown, walk: Walk): boolean {
  if (!walk.isBuiltIn) return false;
  if (Array.isArray(value)) return value.length === 0;
  if (!isObject(value) || !PLAIN_STRUCTS.has(key)) return false;
  return Object.entries(value).every(([name, field]) => isBlank(name, field, walk));
}

function dropNulls(value: unknown): unknown {
  if (Array.isArray(value)) value.forEach(dropNulls);
  else if (isObject(value)) {
    for (const key in value) if (dropNulls(value[key]) === null) Reflect.deleteProperty(value, key);
  }
  return value;
}
