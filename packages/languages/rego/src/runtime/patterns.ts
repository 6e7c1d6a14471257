import type { Expr } from '../analysis/expressions.ts';
import type { Pattern } from '../analysis/plan.ts';
import { charge } from '../budget.ts';
import { keysOf, lookup } from '../values/access.ts';
import { equal } from '../values/compare.ts';
import { isArray, isObject, type Value } from '../values/value.ts';
import type { Context, Frame, Getter } from './context.ts';

export type Matcher = (value: Value, frame: Frame, context: Context) => boolean;

export function compilePattern(pattern: Pattern, compile: (expr: Expr) => Getter): Matcher {
  if (pattern.kind === 'bind') {
    const { slot } = pattern.variable;
    return (value, frame) => {
      frame[slot] = value;
      return true;
    };
  }
  if (pattern.kind === 'equal') {
    const getExpected = compile(pattern.expr);
    return (value, frame, context) => {
      const expected = getExpected(frame, context);
      return expected !== undefined && equal(value, expected);
    };
  }
  const items = pattern.items.map((item) => compilePattern(item, compile));
  const getKeys = pattern.kind === 'object' ? pattern.keys.map(compile) : undefined;
  return (value, frame, context) => {
    const size = getKeys ? isObject(value) && keysOf(value).length : isArray(value) && value.length;
    if (size !== items.length) return false;
    charge(size);
    for (let index = 0; index < size; index++) {
      const key = getKeys ? (getKeys[index] as Getter)(frame, context) : index;
      const item = key === undefined ? undefined : lookup(value, key);
      if (item === undefined || !(items[index] as Matcher)(item, frame, context)) return false;
    }
    return true;
  };
}
