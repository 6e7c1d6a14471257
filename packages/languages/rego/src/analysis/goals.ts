// Splits a statement into goals, each of which either iterates over a reference or gives at most one answer.
import type { Builtin } from '../builtins/builtin.ts';
import { findBuiltin } from '../builtins/index.ts';
import { lookup } from '../values/access.ts';
import { constantValue, mapOperands } from './expressions.ts';
import type { Expr, Modifier, Slots, Statement } from './expressions.ts';
import { objectOf } from '../values/collections.ts';
import type { Value } from '../values/value.ts';
import type { Bindings } from './variables.ts';

/** A `scan` has a reference whose keys may be unbound, and a pattern for each value that it reaches. */
export interface Goal extends Omit<Statement, 'kind'> {
  readonly kind: 'test' | 'unify' | 'scan';
}

const EQUAL = findBuiltin('equal') as Builtin;

export function isEquality(expr: Expr): boolean {
  return expr.kind === 'call' && expr.callee === EQUAL;
}

/** The parts that must unify for two arrays, or two objects with constant keys, to unify. */
function pairsOf(left: Expr, right: Expr): (readonly [Expr, Expr])[] | undefined {
  if (left.kind !== right.kind || left.operands.length !== right.operands.length) return undefined;
  if (left.kind === 'array') return left.operands.map((item, index) => [item, right.operands[index] as Expr]);
  if (left.kind !== 'object') return undefined;
  const keys = ({ operands }: Expr): (Value | undefined)[] =>
    operands.filter((_, at) => at % 2 === 0).map(constantValue);
  const [ours, theirs] = [keys(left), keys(right)];
  if (ours.includes(undefined) || theirs.includes(undefined)) return undefined;
  const positions = objectOf(theirs.map((key, index) => [key as Value, index]));
  const found = ours.map((key) => lookup(positions, key as Value) as number | undefined);
  if (found.includes(undefined) || new Set(found).size < found.length) return undefined;
  return found.map(
    (at, index) => [left.operands[2 * index + 1], right.operands[2 * (at as number) + 1]] as [Expr, Expr],
  );
}

export function goalsOf(statement: Statement, bindings: Bindings, slots: Slots): Goal[] {
  const goals: Goal[] = [];
  let modifiers: readonly Modifier[] = [];

  function add(kind: Goal['kind'], operands: readonly Expr[], isNegated = false): void {
    goals.push({ kind, operands, isNegated, modifiers });
  }

  function computedAhead(expr: Expr, kind: Goal['kind'] = 'unify'): Expr {
    const result = slots.variable();
    add(kind, [expr, result]);
    return result;
  }

  function iterates(expr: Expr): boolean {
    return expr.kind === 'ref' && expr.operands.some((key, index) => index > 0 && !bindings.isGround(key));
  }

  /** What a match cannot bind, such as `i + 1`, gets a variable and is compared once it can be computed. */
  function asPattern(expr: Expr): Expr {
    if (bindings.isMatchable(expr)) return expr;
    if (expr.kind === 'array') return mapOperands(expr, asPattern);
    if (expr.kind !== 'object') return computedAhead(expr);
    return mapOperands(expr, (item, index) => (index % 2 === 0 ? item : asPattern(item)));
  }

  function asScan(expr: Expr): Expr {
    return mapOperands(expr, (key, index) => (index === 0 ? key : asPattern(key)));
  }

  function withoutScans(expr: Expr): Expr {
    const inner = mapOperands(expr, withoutScans);
    return iterates(expr) && iterates(inner) ? computedAhead(asScan(inner), 'scan') : inner;
  }

  /** OPA runs the loops inside nested calls first, and the order of loops shows in an array comprehension. */
  function withoutScansInCalls(expr: Expr): Expr {
    const inner = mapOperands(expr, withoutScansInCalls);
    return inner.kind === 'call' ? withoutScans(inner) : inner;
  }

  function addUnify(left: Expr, right: Expr): void {
    const pairs = pairsOf(left, right);

    const isCollection = ({ kind }: Expr): boolean => kind === 'array' || kind === 'object';
    const side = (expr: Expr): Expr => (isCollection(expr) ? asPattern(expr) : expr);
    if (pairs) for (const pair of pairs) addUnify(...pair);
    else add('unify', [side(left), side(right)]);
  }

  function addPositive({ kind, operands }: Statement): void {
    const prepare = (expr: Expr): Expr =>
      kind === 'test' || (kind === 'result' && expr === operands[0])
        ? mapOperands(expr, withoutScansInCalls)
        : withoutScansInCalls(expr);
    const [first, second] = operands.map(prepare) as [Expr, Expr?];
    if (!second) {
      add('test', [withoutScans(first)]);
    } else if (first.kind === 'variable' && iterates(second)) {
      // `x := items[_]` is so common that it binds `x` with no variable in between.
      add('scan', [asScan(mapOperands(second, withoutScans)), first]);
    } else {
      addUnify(withoutScans(first), withoutScans(second));
    }
  }

  // OPA computes the parts of a negated expression outside the negation, so an undefined part makes the whole fail.

  function callsAhead(expr: Expr): Expr {
    const inner = mapOperands(expr, callsAhead);
    return inner.kind === 'call' ? computedAhead(withoutScans(inner)) : inner;
  }

  function refsAhead(expr: Expr): Expr {
    return expr.kind === 'ref' ? computedAhead(expr) : mapOperands(expr, refsAhead);
  }

  function addNegated({ kind, operands }: Statement): void {
    const [first, second] = operands as [Expr, Expr?];
    const keepCall = (call: Expr): Expr => mapOperands(mapOperands(call, callsAhead), refsAhead);
    const keepTop = (expr: Expr): Expr => mapOperands(expr, refsAhead);
    const equality = (sides: readonly Expr[]): Expr => ({ kind: 'call', callee: EQUAL, operands: sides });
    let tested: Expr;
    if (kind === 'result') tested = equality([keepCall(first), refsAhead(callsAhead(second as Expr))]);
    else if (second || isEquality(first))
      tested = equality((second ? operands : first.operands).map(callsAhead).map(keepTop));
    else tested = keepCall(first);
    add('test', [tested], true);
  }

  // The value after `as` is computed once, and without the statement's other modifiers.
  modifiers = statement.modifiers.map((modifier) =>
    modifier.kind === 'function' || modifier.value.kind === 'constant'
      ? modifier
      : { ...modifier, value: computedAhead(withoutScans(modifier.value)) },
  );
  if (statement.isNegated) addNegated(statement);
  else addPositive(statement);
  return goals;
}
