import { getField, isEqual, isObject, setField, type JsonObject } from '@kube-usher/admission-types';
import { pairEntries } from '@kube-usher/patch-builder';
import { TOKEN_VOLUME } from './plugins.ts';

/**
 * Makes in `own`, the object as its author wrote it, the change that a webhook made from `before` to `after`. Those two
 * also hold what controllers and the API server have added, and none of that comes along. No argument changes.
 */
export function carry<T extends object>(own: T, before: object, after: object): T {
  return carryValue(own, before, after, '') as T;
}

function carryValue(own: unknown, before: unknown, after: unknown, field: string): unknown {
  if (isEqual(before, after)) return own;
  if (isObject(before) && isObject(after)) return carryObject(own, before, after);
  if (Array.isArray(after) && (before === undefined || Array.isArray(before))) {
    const list = carryList(Array.isArray(own) ? own : [], before ?? [], after, field);
    return list.length === 0 && own == null ? own : list;
  }
  return withoutToken(after);
}

function carryObject(own: unknown, before: JsonObject, after: JsonObject): unknown {
  const result: JsonObject = {};
  const start = isObject(own) ? own : {};
  for (const key of new Set([...Object.keys(start), ...Object.keys(after)])) {
    const value = carryValue(getField(start, key), getField(before, key), getField(after, key), key);
    if (value !== undefined) setField(result, key, value);
  }
  return own == null && Object.keys(result).length === 0 ? own : result;
}

function carryList(own: unknown[], before: unknown[], after: unknown[], field: string): unknown[] {
  const ownIndexes = pairEntries(field, before, own);
  const beforeIndexes = pairEntries(field, after, before);
  const paired = new Set(ownIndexes);
  // With nothing added to the list, an entry that the API server has rewritten is still the one in its place.
  const isRewritten = own.length === before.length && paired.has(-1);
  const carried = after.flatMap((entry, index) => {
    const place = beforeIndexes[index] ?? -1;
    if (place === -1) return isToken(entry) ? [] : [withoutToken(entry)];
    const ownPlace = isRewritten ? place : (ownIndexes[place] ?? -1);
    if (ownPlace !== -1) return [carryValue(own[ownPlace], before[place], entry, '')];
    return isToken(entry) || isEqual(before[place], entry) ? [] : [entry];
  });
  return isRewritten ? carried : [...own.filter((_, index) => !paired.has(index)), ...carried];
}

function isToken(entry: unknown): boolean {
  return getField(entry, 'name') === TOKEN_VOLUME;
}

/** A new container can have copied the token's mount from another. */
function withoutToken(value: unknown): unknown {
  if (!isObject(value) || !Array.isArray(value.volumeMounts) || !value.volumeMounts.some(isToken)) return value;
  const { volumeMounts, ...container } = value;
  const mounts = volumeMounts.filter((mount) => !isToken(mount));
  return mounts.length > 0 ? { ...container, volumeMounts: mounts } : container;
}
