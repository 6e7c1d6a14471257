// Orders a body so that every variable has a value before it is read. A body with no such order is unsafe.
import { charge } from '../budget.ts';
import { CompileError } from '../errors.ts';
import { constantValue, expressionsOf, modifierValues } from './expressions.ts';
import type { Expr, Modifier, Ref, Slots, Statement, Variable } from './expressions.ts';
import { goalsOf, type Goal } from './goals.ts';
import { Bindings } from './variables.ts';

export type Pattern =
  | { readonly kind: 'bind'; readonly variable: Variable }
  | { readonly kind: 'equal'; readonly expr: Expr }
  | { readonly kind: 'array'; readonly items: readonly Pattern[] }
  | { readonly kind: 'object'; readonly keys: readonly Expr[]; readonly items: readonly Pattern[] };

type Action =
  | { readonly kind: 'test'; readonly isNegated: boolean }
  | { readonly kind: 'match'; readonly pattern: Pattern }
  | { readonly kind: 'each'; readonly key: Pattern; readonly item: Variable };

/** One step of a body: it computes `expr`, and then tests it, matches it or loops over it. */
export type Operation = Action & {
  readonly expr: Expr;
  readonly modifiers: readonly Modifier[];
  readonly reads: readonly Variable[];
  readonly binds: readonly Variable[];
};

export interface Plan {
  readonly operations: readonly Operation[];
  readonly bindings: Bindings;
}

function unsafe(first: Variable, variables: readonly Variable[]): never {
  const variable = variables.find(({ name }) => name !== '') ?? first;
  throw new CompileError(`var ${variable.name || '_'} is unsafe: nothing in the body gives it a value`, variable.at);
}

/** `given` has a value from the start, and `head` must have one at the end. */
export function planBody(
  body: readonly Statement[],
  given: readonly Variable[],
  head: readonly Expr[],
  slots: Slots,
): Plan {
  const bindings = new Bindings(given, [...body.flatMap(expressionsOf), ...head]);
  const { bound } = bindings;
  const operations: Operation[] = [];
  const isGround = (expr: Expr): boolean => bindings.isGround(expr);

  function toPattern(expr: Expr): Pattern {
    if (isGround(expr)) return { kind: 'equal', expr };
    if (expr.kind === 'array') return { kind: 'array', items: expr.operands.map(toPattern) };
    if (expr.kind === 'variable') {
      bound.add(expr);
      return { kind: 'bind', variable: expr };
    }
    const alternate = (parity: number): Expr[] => expr.operands.filter((_, index) => index % 2 === parity);
    return { kind: 'object', keys: alternate(0), items: alternate(1).map(toPattern) };
  }

  /** `targets` are the patterns that `action` turns into matches, which binds their variables. */
  function emit({ modifiers }: Goal, expr: Expr, targets: readonly Expr[], action: () => Action): void {
    const variables = bindings.needs([expr, ...targets, ...modifierValues(modifiers)]);
    const reads = variables.filter((variable) => bound.has(variable));
    const binds = variables.filter((variable) => !bound.has(variable));
    operations.push({ ...action(), expr, modifiers, reads, binds });
  }

  function emitMatch(goal: Goal, expr: Expr, target: Expr): true {
    emit(goal, expr, [target], () => ({ kind: 'match', pattern: toPattern(target) }));
    return true;
  }

  function emitScan(goal: Goal, reference: Ref, target: Expr): true {
    const [start, ...keys] = reference.operands as [Expr, ...Expr[]];
    let prefix = [start];
    for (const [index, key] of keys.entries()) {
      if (isGround(key)) {
        prefix.push(key);
        continue;
      }
      const rest = keys.slice(index + 1);
      const isDirect = rest.length === 0 && target.kind === 'variable' && !bound.has(target);
      const item = isDirect && !bindings.needs([key]).includes(target) ? target : slots.variable();
      const collection = { ...reference, operands: prefix, rest: [undefined, ...rest.map(constantValue)] };
      emit(goal, collection, [key, item], () => ({ kind: 'each', key: toPattern(key), item }));
      bound.add(item);
      if (item === target) return true;
      prefix = [item];
    }
    return emitMatch(goal, { ...reference, operands: prefix }, target);
  }

  function tryGoal(goal: Goal): boolean {
    charge(4);
    if (!modifierValues(goal.modifiers).every(isGround)) return false;
    const [first, second] = goal.operands as [Expr, Expr];
    if (goal.kind === 'unify') {
      if (isGround(first) && bindings.isMatchable(second)) return emitMatch(goal, first, second);
      return isGround(second) && bindings.isMatchable(first) && emitMatch(goal, second, first);
    }
    if (goal.kind === 'scan') {
      const isReady = first.operands.every((part, index) =>
        index === 0 ? isGround(part) : bindings.isMatchable(part),
      );
      return isReady && emitScan(goal, first as Ref, second);
    }
    if (!isGround(first)) return false;
    emit(goal, first, [], () => ({ kind: 'test', isNegated: goal.isNegated }));
    return true;
  }

  // As in OPA, each pass takes the goals that are ready in their written order.
  let waiting = body.flatMap((statement) => goalsOf(statement, bindings, slots).filter((goal) => !tryGoal(goal)));
  for (let count = Infinity; waiting.length < count;) {
    count = waiting.length;
    waiting = waiting.filter((goal) => !tryGoal(goal));
  }
  // A statement's cause is more often on its right, as in `x := y + 1`.
  const left = waiting.flatMap(({ operands, modifiers }) => [...modifierValues(modifiers), ...operands.toReversed()]);
  const unbound = bindings.needs([...left, ...head]).filter((variable) => !bound.has(variable));
  return unbound[0] ? unsafe(unbound[0], unbound) : { operations, bindings };
}
