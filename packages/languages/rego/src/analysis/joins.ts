// Finds a loop that an index can replace: one that is the same each time, followed by a comparison with a value that is not.
import type { Expr, Variable } from './expressions.ts';
import { isEquality } from './goals.ts';
import type { Operation, Plan } from './plan.ts';

export interface Join {
  /** The positions of the first operation, and of the comparison. */
  readonly start: number;
  readonly end: number;
  /** The operations that make the rows. They read no variable from before `start`. */
  readonly scan: readonly Operation[];
  /** The operations in between that do, which run on the rows that the index finds. */
  readonly postponed: readonly Operation[];
  /** The side of the comparison that a row gives, and the side that is looked up. */
  readonly key: Expr;
  readonly probe: Expr;
}

/** How far after the start of a loop the comparison may stand. */
const MAX_SPAN = 32;

function mentionsInput(expr: Expr): boolean {
  return expr.kind === 'input' || expr.operands.some(mentionsInput);
}

function comparedSides(operation: Operation): readonly Expr[] {
  if (operation.kind === 'match')
    return operation.pattern.kind === 'equal' ? [operation.expr, operation.pattern.expr] : [];
  return operation.kind === 'test' && !operation.isNegated && isEquality(operation.expr) ? operation.expr.operands : [];
}

export function joinAt({ operations, bindings }: Plan, start: number): Join | undefined {
  const first = operations[start];
  if (first?.kind !== 'each' || first.reads.length > 0 || first.modifiers.length > 0) return undefined;
  const scan = [first as Operation];
  const postponed: Operation[] = [];
  const own = new Set(first.binds);
  const late = new Set<Variable>();
  const isOwn = (expr: Expr, reads = bindings.needs([expr])): boolean =>
    reads.length > 0 && reads.every((variable) => own.has(variable)) && !mentionsInput(expr);
  const isOuter = (expr: Expr, reads = bindings.needs([expr])): boolean =>
    (reads.length > 0 || mentionsInput(expr)) && !reads.some((variable) => own.has(variable) || late.has(variable));

  for (const [offset, operation] of operations.slice(start + 1, start + MAX_SPAN).entries()) {
    if (operation.modifiers.length > 0) return undefined;
    const sides = comparedSides(operation);
    const key = sides.find((side) => isOwn(side));
    const probe = sides.find((side) => isOuter(side));
    if (key && probe) return { start, end: start + 1 + offset, scan, postponed, key, probe };
    const isScan = isOwn(operation.expr, [...operation.reads]);
    // Moving a loop would change the order of the results.
    if (!isScan && operation.kind === 'each') return undefined;
    (isScan ? scan : postponed).push(operation);
    for (const variable of operation.binds) (isScan ? own : late).add(variable);
  }
  return undefined;
}
