import { getField } from '@kube-usher/admission-types';
import { MERGE_KEYS } from './merge-keys.generated.ts';

/** Whether Kubernetes merges the list in this field entry by entry, by a key. */
export function isKeyedList(field: string): boolean {
  return MERGE_KEYS.has(field);
}

/**
 * What identifies an entry of the list in `field`: a container's name, a mount's path, a port's number and protocol.
 * Undefined when the list has no merge key, or the entry lacks it.
 */
export function mergeKey(field: string, entry: unknown): string | undefined {
  for (const [first, second, secondDefault] of MERGE_KEYS.get(field) ?? []) {
    const key = keyPart(entry, first);
    if (key === undefined) continue;
    return second === undefined ? key : `${key} ${keyPart(entry, second) ?? secondDefault ?? ''}`;
  }
  return undefined;
}

function keyPart(entry: unknown, key: string): string | undefined {
  const value = getField(entry, key);
  return typeof value === 'string' ? value : typeof value === 'number' ? String(value) : undefined;
}
