import type { Expr } from '../analysis/expressions.ts';
import type { Value } from '../values/value.ts';
import type { Context, Frame, Getter } from './context.ts';
import type { Unit } from './unit.ts';

type ListGetter = (frame: Frame, context: Context) => Value[] | undefined;

/** Gives all the values, or none if one is undefined. */
export function listGetter(getters: readonly Getter[]): ListGetter {
  return (frame, context) => {
    const values = new Array<Value>(getters.length);
    for (let index = 0; index < getters.length; index++) {
      const value = (getters[index] as Getter)(frame, context);
      if (value === undefined) return undefined;
      values[index] = value;
    }
    return values;
  };
}

export function compileList(exprs: readonly Expr[], unit: Unit): ListGetter {
  return listGetter(exprs.map((expr) => unit.compileExpr(expr, unit)));
}
