import { getField, isObject } from '@kube-usher/admission-types';
import { compareQuantities, elementType, memberType, type FieldType } from '@kube-usher/kubernetes';
import { mergeKey } from '@kube-usher/patch-builder';

/** Fields whose `false` or `0` the API server does not store. For any other, absent means something else. */
const DROPPED_WHEN_ZERO = new Set([
  'readOnly',
  'stdin',
  'stdinOnce',
  'tty',
  'hostPort',
  'initialDelaySeconds',
  'hostNetwork',
  'hostPID',
  'hostIPC',
]);

/** Lists with no merge key, which others may add to. Any other such list, `args` for one, must be the same. */
const OPEN_LISTS = new Set(['envFrom', 'tolerations', 'drop']);

/**
 * Whether `actual` has every field of `rendered`, allowing for how the API server stores values and for a pinned
 * digest. It may have more.
 */
export function holds(actual: unknown, rendered: unknown, type: FieldType = 'Container', field = ''): boolean {
  if (actual === rendered || rendered == null) return true;
  if (Array.isArray(rendered)) return holdsList(actual ?? [], rendered, elementType(type, '[]') ?? 'any', field);
  if (isObject(rendered)) {
    const own = actual ?? (elementType(type, '{}') === undefined && field !== 'resources' ? undefined : {});
    return (
      isObject(own) &&
      Object.keys(rendered).every((key) => holds(getField(own, key), rendered[key], memberType(type, key), key))
    );
  }
  if (actual == null)
    return rendered === '' || ((rendered === false || rendered === 0) && DROPPED_WHEN_ZERO.has(field));
  if (type === 'quantity') return compareQuantities(actual, rendered) === 0;
  return field === 'image' && typeof actual === 'string' && typeof rendered === 'string' && isPinned(actual, rendered);
}

function holdsList(actual: unknown, rendered: readonly unknown[], type: FieldType, field: string): boolean {
  if (!Array.isArray(actual)) return false;
  if (OPEN_LISTS.has(field)) return rendered.every((entry) => actual.some((other) => holds(other, entry, type)));
  if (rendered.some((entry) => mergeKey(field, entry) === undefined)) {
    return actual.length === rendered.length && rendered.every((entry, at) => holds(actual[at], entry, type));
  }
  // Of two variables with one name the last counts, and a Map keeps the last.
  const byKey = (list: readonly unknown[]): Map<unknown, unknown> =>
    new Map(list.map((entry) => [mergeKey(field, entry), entry]));
  const present = byKey(actual);
  return [...byKey(rendered)].every(([key, entry]) => holds(present.get(key), entry, type));
}

function isPinned(actual: string, rendered: string): boolean {
  return !rendered.includes('@') && (actual.startsWith(`${rendered}@`) || actual.startsWith(`${rendered}:latest@`));
}
