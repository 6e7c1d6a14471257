// Rego's values are JSON as the caller gave it, with three classes for what JSON lacks. `undefined` is Rego's undefined.
import type { RegoMap, RegoSet } from './collections.ts';
import type { Decimal } from './numbers.ts';

/** The base of those classes. All their fields are private, so no instance has a property that a policy could read. */
export abstract class Wrapped {
  abstract get type(): 'number' | 'set' | 'object';
}

export type Numeric = number | bigint | Decimal;
export interface PlainObject {
  readonly [key: string]: Value | undefined;
}
export type RegoObject = PlainObject | RegoMap;
export type Value = null | boolean | string | Numeric | readonly Value[] | RegoObject | RegoSet;

export type TypeName = 'null' | 'boolean' | 'number' | 'string' | 'array' | 'object' | 'set';

export const isArray = Array.isArray as (value: Value | undefined) => value is readonly Value[];

export function isString(value: Value | undefined): value is string {
  return typeof value === 'string';
}

export function isNumber(value: Value | undefined): value is Numeric {
  return (
    typeof value === 'number' || typeof value === 'bigint' || (value instanceof Wrapped && value.type === 'number')
  );
}

export function isSet(value: Value | undefined): value is RegoSet {
  return value instanceof Wrapped && value.type === 'set';
}

export function isObject(value: Value | undefined): value is RegoObject {
  if (typeof value !== 'object' || value === null || isArray(value)) return false;
  return !(value instanceof Wrapped) || value.type === 'object';
}

export function typeName(value: Value): TypeName {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'boolean';
  if (typeof value !== 'object') return 'number';
  if (value === null) return 'null';
  if (isArray(value)) return 'array';
  return value instanceof Wrapped ? value.type : 'object';
}
