// Rego's values are JSON as the caller gave it, with three classes for what JSON lacks. `undefined` is Rego's undefined.

/** The base of those classes. All their fields are private, so no instance has a property that a policy could read. */
export abstract class Wrapped {
  abstract get type(): 'number' | 'set' | 'object';
}

/** The number `coefficient` × 10^`exponent`. */
export type Scaled = readonly [coefficient: bigint, exponent: number];

/** A number that is not whole, with more digits than a `number` holds. */
export class Decimal extends Wrapped {
  readonly #scaled: Scaled;
  readonly #nearest: number;

  constructor(scaled: Scaled, nearest: number) {
    super();
    this.#scaled = scaled;
    this.#nearest = nearest;
  }

  get type(): 'number' {
    return 'number';
  }

  get scaled(): Scaled {
    return this.#scaled;
  }

  get nearest(): number {
    return this.#nearest;
  }
}

/** A set, as the code that reads it sees it. `RegoSet` makes one. */
export interface SetValue extends Wrapped {
  readonly type: 'set';
  /** The members in no particular order. */
  readonly members: readonly Value[];
  sorted(): readonly Value[];
  has(value: Value): boolean;
}

/** An object with a key that cannot be a property name, as the code that reads it sees it. `RegoMap` makes one. */
export interface MapValue extends Wrapped {
  readonly type: 'object';
  readonly keys: readonly Value[];
  get(key: Value): Value | undefined;
}

export type Numeric = number | bigint | Decimal;
export interface PlainObject {
  readonly [key: string]: Value | undefined;
}
export type RegoObject = PlainObject | MapValue;
export type Value = null | boolean | string | Numeric | readonly Value[] | RegoObject | SetValue;
export type Entry = readonly [key: Value, value: Value];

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

export function isSet(value: Value | undefined): value is SetValue {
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
