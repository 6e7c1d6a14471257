import { getField, isObject, TextMap } from '@kube-usher/admission-types';
import { compareQuantities, elementType, isDroppedWhenZero, memberType, type FieldType } from '@kube-usher/kubernetes';
import { mergeKey } from '@kube-usher/patch-builder';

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
  if (actual == null) return rendered === '' || ((rendered === false || rendered === 0) && isDroppedWhenZero(field));
  if (type === 'quantity') return compareQuantities(actual, rendered) === 0;
  return field === 'image' && typeof actual === 'string' && typeof rendered === 'string' && isPinned(actual, rendered);
}

function holdsList(actual: unknown, rendered: readonly unknown[], type: FieldType, field: string): boolean {
  if (!Array.isArray(actual)) return false;
  if (OPEN_LISTS.has(field)) return rendered.every((entry) => actual.some((other) => holds(other, entry, type)));
  if (rendered.some((entry) => mergeKey(field, entry) === undefined)) {
    return actual.length === rendered.length && rendered.every((entry, at) => holds(actual[at], entry, type));
  }
  // Of two variables with one name the last counts, and a map keeps the last.
  const keyOf = (entry: unknown): string => mergeKey(field, entry) ?? '';
  const byKey = (list: readonly unknown[]): TextMap<unknown> => new TextMap(list.map((entry) => [keyOf(entry), entry]));
  const [present, wanted] = [byKey(actual), byKey(rendered)];
  return rendered.every((entry) => wanted.get(keyOf(entry)) !== entry || holds(present.get(keyOf(entry)), entry, type));
}

function isPinned(actual: string, rendered: string): boolean {
  return !rendered.includes('@') && (actual.startsWith(`${rendered}@`) || actual.startsWith(`${rendered}:latest@`));
}
