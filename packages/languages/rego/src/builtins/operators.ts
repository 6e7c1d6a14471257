import { charge } from '../budget.ts';
import { keysOf, lookup } from '../values/access.ts';
import { add, divide, multiply, remainder, subtract } from '../values/arithmetic.ts';
import { RegoSet } from '../values/collections.ts';
import { compare, equal } from '../values/compare.ts';
import { isArray, isNumber, isObject, isSet, typeName, type SetValue, type Value } from '../values/value.ts';
import { any, builtin, number, set, type Implementation, type Library } from './builtin.ts';

function binary(run: (a: Value, b: Value) => Value | undefined): Implementation {
  return { arity: 2, run };
}

function filtered({ members }: SetValue, keeps: (member: Value) => boolean): RegoSet {
  charge(8 + 2 * members.length);
  return RegoSet.of(members.filter(keeps));
}

export const difference = (a: SetValue, b: SetValue): RegoSet => filtered(a, (member) => !b.has(member));
export const intersection = (a: SetValue, b: SetValue): RegoSet => filtered(a, (member) => b.has(member));

function isMember(value: Value, collection: Value): boolean {
  if (isSet(collection)) return collection.has(value);
  if (isObject(collection)) return keysOf(collection).some((key) => equal(value, lookup(collection, key) as Value));
  if (!isArray(collection)) return false;
  charge(collection.length >> 1);
  return collection.some((item) => equal(value, item));
}

const TYPES = ['array', 'boolean', 'null', 'number', 'object', 'set', 'string'];

export const operators: Library = {
  equal: binary(equal),
  neq: binary((a, b) => !equal(a, b)),
  lt: binary((a, b) => compare(a, b) < 0),
  lte: binary((a, b) => compare(a, b) <= 0),
  gt: binary((a, b) => compare(a, b) > 0),
  gte: binary((a, b) => compare(a, b) >= 0),
  plus: builtin([number, number], add),
  minus: binary((a, b) => {
    if (isNumber(a) && isNumber(b)) return subtract(a, b);
    return isSet(a) && isSet(b) ? difference(a, b) : undefined;
  }),
  mul: builtin([number, number], multiply),
  div: builtin([number, number], divide),
  rem: builtin([number, number], remainder),
  and: builtin([set, set], intersection),
  or: builtin([set, set], (a, b) => RegoSet.of([...a.members, ...b.members])),
  'internal.member_2': binary(isMember),
  'internal.member_3': builtin([any, any, any], (key, value, collection) => {
    const item = isSet(collection) || isArray(collection) || isObject(collection) ? lookup(collection, key) : undefined;
    return item !== undefined && equal(item, value);
  }),
  type_name: builtin([any], typeName),
  ...Object.fromEntries(TYPES.map((type) => [`is_${type}`, builtin([any], (value) => typeName(value) === type)])),
};
