import type { AdmissionRequest } from '@kube-usher/admission-types';
import type { Decision } from './runner.ts';

/** The cost of copying an object follows the number of its values. A Pod of 1 MiB of variables has 50,000. */
export const MAX_VALUES = 100_000;
export const TOO_MANY_VALUES = `more than ${MAX_VALUES.toLocaleString('en')} values`;

/** V8 keeps an object with more keys than this as a hash table, whose entries cost several times as much. */
const LARGE_MAP = { keys: 128, extraValues: 5 };

/** Counts objects, lists and all that they hold. It stops soon after `limit`. */
export function countValues(value: unknown, limit = MAX_VALUES): number {
  if (typeof value !== 'object' || value === null) return 1;
  let count = 1;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && count <= limit; at++) count += countValues(value[at], limit - count);
    return count;
  }
  let keys = 0;
  for (const key in value) {
    if (count > limit) break;
    if (++keys > LARGE_MAP.keys) count += LARGE_MAP.extraValues;
    count += countValues((value as Record<string, unknown>)[key], limit - count);
  }
  return count;
}

/** It is a denial and not a failure, or padding an object would get it past a webhook that ignores failures. */
export function refuseOversized({ object, oldObject }: AdmissionRequest): Decision | undefined {
  if (countValues(object) <= MAX_VALUES && countValues(oldObject) <= MAX_VALUES) return undefined;
  return { denial: { message: `the object holds ${TOO_MANY_VALUES}, which is the limit for a Module` } };
}
