import { getField, isEqual, isObject, type JsonObject, type PatchOperation } from '@kube-usher/admission-types';
import { escapePathComponent } from 'fast-json-patch';
import { align, type Pair } from './align.ts';
import { isKeyedList } from './merge-keys.ts';

/**
 * The strict RFC 6902 patch from `before` to `after`. It touches only what differs: list entries are matched by their
 * merge keys, so a new first entry is one `add`. Parts that the two objects share by reference cost nothing.
 */
export function createPatch(before: object, after: object): PatchOperation[] {
  const operations: PatchOperation[] = [];
  compare(before, after, '', '', operations);
  return operations;
}

function compare(before: unknown, after: unknown, field: string, path: string, out: PatchOperation[]): void {
  if (Array.isArray(before) && Array.isArray(after)) compareLists(before, after, field, path, out);
  else if (isObject(before) && isObject(after) && !('toJSON' in after && typeof after.toJSON === 'function')) {
    compareObjects(before, after, path, out);
  } else if (before !== after) out.push({ op: 'replace', path, value: after ?? null });
}

function compareObjects(before: JsonObject, after: JsonObject, path: string, out: PatchOperation[]): void {
  for (const key in before) {
    if (before[key] !== undefined && getField(after, key) === undefined) {
      out.push({ op: 'remove', path: `${path}/${escapePathComponent(key)}` });
    }
  }
  for (const key in after) {
    const value = after[key];
    const old = getField(before, key);
    if (value === old || value === undefined) continue;
    const child = `${path}/${escapePathComponent(key)}`;
    // `add` also overwrites, and still works where the API server's own encoding has left a null out.
    if (old == null) out.push({ op: 'add', path: child, value });
    else compare(old, value, key, child, out);
  }
}

function compareLists(
  before: readonly unknown[],
  after: readonly unknown[],
  field: string,
  path: string,
  out: PatchOperation[],
): void {
  const shared = Math.min(before.length, after.length);
  let head = 0;
  while (head < shared && isEqual(before[head], after[head])) head++;
  let tail = 0;
  while (head + tail < shared && isEqual(before[before.length - 1 - tail], after[after.length - 1 - tail])) tail++;

  const removed = before.slice(head, before.length - tail);
  const added = after.slice(head, after.length - tail);
  const pairs: Pair[] = removed.length > 0 && added.length > 0 ? align(field, removed, added) : [];
  pairs.push([removed.length, added.length]);

  // All before `next` is in its final state, so an entry's index in `after` is also its index at that moment.
  let old = 0;
  let next = 0;
  const edit = (): void => {
    if (removed[old] !== added[next]) compare(removed[old], added[next], '', `${path}/${head + next}`, out);
    old++;
    next++;
  };
  for (const [oldIndex, newIndex] of pairs) {
    // Without a key, an entry that stands where another stood is taken to be an edit of it.
    if (!isKeyedList(field)) while (old < oldIndex && next < newIndex) edit();
    for (; old < oldIndex; old++) out.push({ op: 'remove', path: `${path}/${head + next}` });
    for (; next < newIndex; next++) out.push({ op: 'add', path: `${path}/${head + next}`, value: added[next] ?? null });
    if (oldIndex < removed.length) edit();
  }
}
