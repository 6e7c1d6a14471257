import { fail } from './errors.ts';
import { parseTypes, DYN, type Type } from './types.ts';
import { Box, KINDS, MAX_INT, MIN_INT, toDouble, toInt, toOptional, toUint, type Kind, type Value } from './values.ts';

/**
 * Functions by signature: `name(types): type`, or `.name(receiver, types): type` for a method. An implementation takes
 * and returns the contents of boxes, and throws an `EvaluationError` for bad input. A map, a `dyn` and a type parameter
 * are passed as they are.
 */
export type Library = Readonly<Record<string, (...args: never[]) => unknown>>;

export interface Overload {
  readonly parameters: readonly Type[];
  readonly result: Type;
  /** The kind that each argument must have, or `undefined` for any. */
  readonly kinds: readonly (Kind | undefined)[];
  /** No function takes more than four arguments. */
  readonly call: (a: Value, b: Value, c: Value, d: Value) => Value;
}

const PLAIN: readonly (Kind | undefined)[] = [undefined, 'bool', 'int', 'string', 'list', 'map'];

function kindNamed({ name }: Type): Kind | undefined {
  return KINDS.find((kind) => kind === name);
}

function open(value: Value, kind: Kind | undefined): unknown {
  if (PLAIN.includes(kind)) return value;
  return value instanceof Box ? value.content : Number(value);
}

function wrapper(kind: Kind | undefined): ((content: never) => Value) | undefined {
  switch (kind) {
    case 'int':
      return toInt;
    case 'uint':
      return toUint;
    case 'double':
      return toDouble;
    case 'optional':
      return toOptional;
    case 'duration':
      return (nanos: bigint) => (nanos > MAX_INT || nanos < MIN_INT ? fail('integer overflow') : new Box(kind, nanos));
    default:
      return kind === undefined || PLAIN.includes(kind) ? undefined : (content) => new Box(kind, content);
  }
}

function toOverload(parameters: readonly Type[], result: Type, implementation: Library[string]): Overload {
  const kinds = parameters.map(kindNamed);
  const plain = implementation as (...args: unknown[]) => never;
  const opened = kinds.every((kind) => PLAIN.includes(kind))
    ? plain
    : (...args: Value[]) => plain(...kinds.map((kind, index) => open(args[index] ?? null, kind)));
  const wrap = wrapper(kindNamed(result));
  return { parameters, result, kinds, call: wrap ? (a, b, c, d) => wrap(opened(a, b, c, d)) : opened };
}

export function indexLibraries(libraries: readonly Library[]): Map<string, Overload[]> {
  const functions = new Map<string, Overload[]>();
  for (const [signature, implementation] of libraries.flatMap((library) => Object.entries(library))) {
    const [name = '', parameters = '', result = ''] = signature.split(/[()]/);
    const overload = toOverload(parseTypes(parameters), parseTypes(result)[0] ?? DYN, implementation);
    functions.set(name, [...(functions.get(name) ?? []), overload]);
  }
  return functions;
}

/** The three methods by which quantities and versions are ordered. `compare` gives -1, 0 or 1. */
export function comparisons<T>(kind: Kind, compare: (a: T, b: T) => number): Library {
  return {
    [`.compareTo(${kind}, ${kind}): int`]: compare,
    [`.isLessThan(${kind}, ${kind}): bool`]: (a: T, b: T) => compare(a, b) < 0,
    [`.isGreaterThan(${kind}, ${kind}): bool`]: (a: T, b: T) => compare(a, b) > 0,
  };
}
