import { getField, isObject, TextMap } from '@kube-usher/admission-types';
import type { Path } from '@kube-usher/documents';
import { compareQuantities, elementType, memberType, textOf, type FieldType } from '@kube-usher/kubernetes';
import { mergeKey } from '@kube-usher/patch-builder';
import { holds } from '../holds.ts';

/** By type and field, the values that mean the same as no value. One that takes a right away could stop the container. */
const HARMLESS: Readonly<Record<string, Readonly<Record<string, readonly unknown[]>>>> = {
  SecurityContext: { privileged: [false], procMount: ['Default'] },
  ContainerResizePolicy: { resourceName: ['cpu', 'memory'], restartPolicy: ['NotRequired'] },
};

/** The first field that `actual` has beyond `allowed`, other than a harmless one. Both have the API server's defaults. */
export function surplusOf(actual: unknown, allowed: unknown, type: FieldType, field = ''): Path | undefined {
  if (actual == null || actual === allowed || (allowed == null && actual === '')) return undefined;
  if (Array.isArray(actual)) return surplusEntry(actual, allowed, elementType(type, '[]') ?? 'any', field);
  if (!isObject(actual)) return type === 'quantity' && compareQuantities(actual, allowed) === 0 ? undefined : [];

  for (const key in actual) {
    if (isHarmless(type, key, actual[key]) || isImplied(type, key, actual[key], allowed)) continue;
    const path = surplusOf(actual[key], getField(allowed, key), memberType(type, key), key);
    if (path) return [key, ...path];
  }
  return undefined;
}

function isHarmless(type: FieldType, key: string, value: unknown): boolean {
  if (typeof type !== 'string') return false;
  const values = getField(HARMLESS[type], key) as readonly unknown[] | undefined;
  return values?.includes(value) === true;
}

/** Whether the value forbids only what `allowed` rules out already. */
function isImplied(type: FieldType, key: string, value: unknown, allowed: unknown): boolean {
  if (type === 'SecurityContext' && key === 'runAsNonRoot') {
    const user = getField(allowed, 'runAsUser');
    return value === true && typeof user === 'number' && user > 0;
  }
  if (type !== 'Capabilities' || key !== 'drop' || !Array.isArray(value)) return false;
  // A runtime applies single drops last, so one can take away a capability that is added.
  const [added, dropped] = [capabilitiesIn(getField(allowed, 'add')), capabilitiesIn(getField(allowed, 'drop'))];
  return (
    dropped.includes('ALL') &&
    !added.includes('ALL') &&
    capabilitiesIn(value).every((name) => !added.includes(name) || dropped.includes(name))
  );
}

function capabilitiesIn(list: unknown): string[] {
  return Array.isArray(list) ? list.map((name) => textOf(name).toUpperCase().replace(/^CAP_/, '')) : [];
}

/** Each allowed entry answers for one actual entry, so a repeat is surplus. */
function surplusEntry(actual: readonly unknown[], allowed: unknown, type: FieldType, field: string): Path | undefined {
  // Entries are grouped by merge key. Each group is reversed, so that entries in the same order are found at once.
  const keyOf = (entry: unknown): string => mergeKey(field, entry) ?? (typeof entry === 'string' ? entry : '');
  const unused = new TextMap<unknown[]>();
  for (const entry of Array.isArray(allowed) ? allowed.toReversed() : []) {
    const group = unused.get(keyOf(entry)) ?? [];
    unused.set(keyOf(entry), group);
    group.push(entry);
  }
  const index = actual.findIndex((own) => {
    const group = unused.get(keyOf(own)) ?? [];
    const at = group.findLastIndex((entry) => holds(own, entry, type) && !surplusOf(own, entry, type));
    if (at === -1) return !isObject(own) || surplusOf(own, undefined, type) !== undefined;
    group.splice(at, 1);
    return false;
  });
  return index === -1 ? undefined : [index];
}
