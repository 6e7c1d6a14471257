// A value as the API server hands it to a webhook: decoded, given its defaults, and encoded again.
import { isObject, setField, type JsonObject } from '@kube-usher/admission-types';
import type { Dropped } from './api-defaults.ts';
import type { ApiType, Member } from './api-types.ts';
import { canonicalQuantity, roundedQuantity } from './quantity-format.ts';

/** A copy, in which a value of the wrong type stays as it is. */
export function decodeAs(value: unknown, type: ApiType, dropped: Dropped): unknown {
  if (typeof value !== 'object' || value === null) return decodeScalar(value, type);
  if (!Array.isArray(value)) return type.fields ? decodeObject(value as JsonObject, type, dropped) : value;
  const { items } = type;
  if (!items) return value;
  return value.map((entry) =>
    decodeAs(entry ?? (items.keepsNull ? null : (items.absent ?? null)), items.type, dropped),
  );
}

function decodeObject(given: JsonObject, type: ApiType, dropped: Dropped): JsonObject {
  const { fields, values, filled = [] } = type;
  const decoded: JsonObject = {};
  // Go writes a map in order of key, which is then the order in which a template loops over it.
  for (const key of values ? Object.keys(given).sort() : Object.keys(given)) {
    const member = fields?.[key] ?? values;
    let value = given[key];
    if (!member) {
      if (dropped === 'none' && value != null) setField(decoded, key, value);
      continue;
    }
    // No cluster stores a null in a map. One in a template's rendering stands for an entry that is left out.
    if (value === null && !member.keepsNull) value = dropped === 'none' ? undefined : member.absent;
    if (value === undefined || isDropped(value, member, dropped)) continue;
    setField(decoded, key, decodeAs(value, member.type, dropped));
  }
  for (const [key, member] of filled) {
    if (!Object.hasOwn(decoded, key)) setField(decoded, key, decodeAs(member.absent, member.type, dropped));
  }
  type.complete?.(decoded, given, dropped);
  return decoded;
}

function isDropped(value: unknown, { dropsZero, isDisabled, type }: Member, dropped: Dropped): boolean {
  if (isDisabled && dropped === 'disabled') return true;
  if (!dropsZero) return false;
  if (Array.isArray(value)) return value.length === 0;
  return isObject(value) ? type.values !== undefined && Object.keys(value).length === 0 : !value;
}

function decodeScalar(value: unknown, { scalar, isRounded }: ApiType): unknown {
  if (scalar === 'quantity') return isRounded ? roundedQuantity(value) : canonicalQuantity(value);
  if (scalar === 'string' || typeof value !== 'string') return value;
  if (scalar === 'bytes') return isBase64(value) ? Buffer.from(value, 'base64').toString('base64') : value;
  if ((scalar !== 'time' && scalar !== 'micro-time') || !isTime(value)) return value;
  const fraction = scalar === 'time' ? '' : (/\.\d{6}/.exec(value)?.[0] ?? '.000000');
  return new Date(value).toISOString().replace(/\.\d+/, fraction);
}

/** Go passes over line breaks, and over nothing else. */
export function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, '');
  return joined.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(joined);
}

export function isTime(text: string): boolean {
  return /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/.test(text) && !Number.isNaN(Date.parse(text));
}
