/** The API server takes no larger request, and etcd by default stores only half as much. */
export const MAX_OBJECT_BYTES = 3 * 1024 * 1024;

/** The API server refuses an object whose annotations, keys and values together, are longer. */
export const MAX_ANNOTATIONS_BYTES = 256 * 1024;

/**
 * The least length of a value as JSON: a number counts as one digit, and no character as escaped. It stops counting once
 * past `limit`, so a value that holds one large part many times is as quick as any.
 */
export function sizeOf(value: unknown, limit = MAX_OBJECT_BYTES): number {
  if (typeof value === 'string') return value.length + 2;
  if (typeof value !== 'object' || value === null) return typeof value === 'boolean' || value === null ? 4 : 1;
  let size = 1;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && size <= limit; at++) size += sizeOf(value[at], limit - size) + 1;
  } else {
    for (const key in value) {
      const field = (value as Record<string, unknown>)[key];
      if (field !== undefined) size += key.length + sizeOf(field, limit - size) + 4;
      if (size > limit) break;
    }
  }
  return Math.max(size, 2);
}
