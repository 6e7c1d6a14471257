import { charge } from './cost.ts';
import { fail, noSuchOverload } from './errors.ts';
import type { Library } from './library.ts';
import { FIRST_INSTANT, type Timestamp } from './time-library.ts';
import { Box, isList, isOptional, keysOf, kindOf, type List, type MapValue, type Value } from './values.ts';

function isZero(value: Value): boolean {
  if (isList(value)) return value.length === 0;
  if (kindOf(value) === 'map') return keysOf(value as MapValue).length === 0;
  if (!(value instanceof Box)) return !value && !Number.isNaN(value);
  if (value.kind === 'timestamp') return (value.content as Timestamp).canonical === FIRST_INSTANT;
  return value.kind !== 'optional' && !value.content;
}

function unwrap(list: List): List {
  charge(list.length);
  return list.map((item) => (isOptional(item) ? item.content : noSuchOverload())).filter((item) => item !== undefined);
}

export function optionalLibrary(): Library {
  return {
    'optional.none(): optional<dyn>': () => undefined,
    'optional.of(A): optional<A>': (value: Value) => value,
    'optional.ofNonZeroValue(A): optional<A>': (value: Value) => (isZero(value) ? undefined : value),
    'optional.unwrap(list<optional<A>>): list<A>': unwrap,
    '.unwrapOpt(list<optional<A>>): list<A>': unwrap,
    '.hasValue(optional<A>): bool': (content: Value | undefined) => content !== undefined,
    '.value(optional<A>): A': (content: Value | undefined) =>
      content === undefined ? fail('optional.none() dereference') : content,
    '.first(list<A>): optional<A>': (list: List) => list[0],
    '.last(list<A>): optional<A>': (list: List) => list.at(-1),
  };
}
