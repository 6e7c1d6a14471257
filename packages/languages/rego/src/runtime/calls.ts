import type { Callee, Expr } from '../analysis/expressions.ts';
import { RuleNode } from '../analysis/rule-tree.ts';
import type { Builtin } from '../builtins/builtin.ts';
import type { Value } from '../values/value.ts';
import type { Context, Frame, Getter } from './context.ts';
import { listGetter } from './lists.ts';
import type { Unit } from './unit.ts';

export function noteUse(callee: Callee, { uses }: Unit): void {
  if (callee instanceof RuleNode) uses.nodes.add(callee);
  else if (callee.name === 'time.now_ns') uses.readsRequest = true;
}

export function invoke(callee: Callee, values: Value[], context: Context): Value | undefined {
  return callee instanceof RuleNode ? callee.run(values, context) : callee.run(...values);
}

/** The general way to call, which is taken while `with` replaces any function. */
function callReplaced(callee: Callee, values: Value[] | undefined, context: Context): Value | undefined {
  if (!values) return undefined;
  const replacement = context.replacements?.get(callee);
  return replacement ? replacement(values, context) : invoke(callee, values, context);
}

function callFunction(callee: RuleNode, getters: readonly Getter[], general: Getter): Getter {
  return (frame, context) => {
    if (context.replacements) return general(frame, context);
    const inner: Frame = new Array(callee.frameSize);
    for (let index = 0; index < getters.length; index++) {
      const value = (getters[index] as Getter)(frame, context);
      if (value === undefined) return undefined;
      inner[index] = value;
    }
    return callee.run(inner, context);
  };
}

function callBuiltin({ run }: Builtin, [first, second, third]: readonly Getter[], general: Getter): Getter {
  if (!first) return general;
  return (frame, context) => {
    if (context.replacements) return general(frame, context);
    const a = first(frame, context);
    if (a === undefined) return undefined;
    if (!second) return run(a);
    const b = second(frame, context);
    if (b === undefined) return undefined;
    if (!third) return run(a, b);
    const c = third(frame, context);
    return c === undefined ? undefined : run(a, b, c);
  };
}

export function compileCall(callee: Callee, operands: readonly Expr[], unit: Unit): Getter {
  noteUse(callee, unit);
  const getters = operands.map((operand) => unit.compileExpr(operand, unit));
  const getAll = listGetter(getters);
  const general: Getter = (frame, context) => callReplaced(callee, getAll(frame, context), context);
  if (callee instanceof RuleNode) return callFunction(callee, getters, general);
  return getters.length > 3 ? general : callBuiltin(callee, getters, general);
}
