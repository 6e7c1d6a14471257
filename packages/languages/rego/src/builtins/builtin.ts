// A builtin that is given the wrong type, or that fails, is undefined. That is how OPA runs unless it is told to be strict.
import { charge, chargeText } from '../budget.ts';
import { itemsOf } from '../values/access.ts';
import { isWhole, toInteger } from '../values/numbers.ts';
import { isArray, isNumber, isObject, isSet, isString, type Value } from '../values/value.ts';

export interface Implementation {
  readonly arity: number;
  readonly run: (...values: Value[]) => Value | undefined;
}

export interface Builtin extends Implementation {
  readonly name: string;
}

export type Library = Readonly<Record<string, Implementation>>;

/** Reads an argument as the type that a builtin takes, or gives undefined. */
export type Parameter<Type> = (value: Value) => Type | undefined;

function guarded<Type extends Value>(accepts: (value: Value) => value is Type): Parameter<Type> {
  return (value) => (accepts(value) ? value : undefined);
}

export const any: Parameter<Value> = (value) => value;
export const number = guarded(isNumber);
export const array = guarded(isArray);
export const set = guarded(isSet);
export const object = guarded(isObject);
/** A string of which the builtin reads only a part, or for which it pays itself. */
export const string = guarded(isString);

/** A string that the builtin reads from end to end. */
export const text: Parameter<string> = (value) => {
  if (typeof value !== 'string') return undefined;
  chargeText(value.length);
  return value;
};

export const integer: Parameter<number> = (value) => (isNumber(value) && isWhole(value) ? Number(value) : undefined);
export const bigInteger: Parameter<bigint> = (value) =>
  isNumber(value) && isWhole(value) ? toInteger(value) : undefined;

/** An array or a set, as a list. */
export const items: Parameter<readonly Value[]> = (value) =>
  isArray(value) || isSet(value) ? itemsOf(value) : undefined;

export function listOf<Type>(parameter: Parameter<Type>): Parameter<Type[]> {
  return (value) => {
    const list = items(value)?.map(parameter);
    return list?.includes(undefined) ? undefined : (list as Type[] | undefined);
  };
}

export function builtin<const Types extends readonly unknown[]>(
  parameters: { readonly [Index in keyof Types]: Parameter<Types[Index]> },
  implementation: (...values: Types) => Value | undefined,
): Implementation {
  const compute = implementation as unknown as (...values: unknown[]) => Value | undefined;
  const all: readonly Parameter<unknown>[] = parameters;
  const [first, second] = all as [Parameter<unknown>, Parameter<unknown>];
  const arity = all.length;
  if (arity === 1) {
    const run = (value: Value): Value | undefined => {
      const a = first(value);
      return a === undefined ? undefined : compute(a);
    };
    return { arity, run };
  }
  if (arity === 2) {
    const run = (left: Value, right: Value): Value | undefined => {
      const a = first(left);
      const b = second(right);
      return a === undefined || b === undefined ? undefined : compute(a, b);
    };
    return { arity, run };
  }
  const run = (...values: Value[]): Value | undefined => {
    charge(2);
    const read = values.map((value, index) => all[index]?.(value));
    return read.includes(undefined) ? undefined : compute(...read);
  };
  return { arity, run };
}

/** A builtin that says whether `parse` accepts its argument. It is false for an argument that is no string. */
export function validity(parse: (written: string) => unknown): Implementation {
  return builtin([any], (value) => text(value) !== undefined && parse(value as string) !== undefined);
}
