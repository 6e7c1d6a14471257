import { charge } from '../budget.ts';
import { expressionsOf, type Expr, type Variable } from './expressions.ts';

/** The variables in expressions. Of those inside the bodies of closures, only the ones that `isShared` accepts count. */
export function variablesIn(exprs: readonly Expr[], isShared?: (variable: Variable) => boolean): Set<Variable> {
  const found = new Set<Variable>();
  function visit(expr: Expr, isEnclosed: boolean): void {
    charge(1);
    if (expr.kind === 'variable' && (!isEnclosed || !isShared || isShared(expr))) found.add(expr);
    for (const operand of expr.operands) visit(operand, isEnclosed);
    if (expr.kind !== 'closure') return;
    for (const inner of [...expr.head, ...expr.body.flatMap(expressionsOf)]) visit(inner, true);
  }
  for (const expr of exprs) visit(expr, false);
  return found;
}

/** Which variables have a value at a point in a body. */
export class Bindings {
  readonly bound: Set<Variable>;
  /** The variables of this body and of those around it. A closure shares these, and has the others to itself. */
  readonly #visible: Set<Variable>;

  constructor(given: Iterable<Variable>, exprs: readonly Expr[]) {
    this.bound = new Set(given);
    this.#visible = new Set([...this.bound, ...variablesIn(exprs, () => false)]);
  }

  /** The variables that expressions read from this body. */
  needs(exprs: readonly Expr[]): Variable[] {
    return [...variablesIn(exprs, (variable) => this.#visible.has(variable))];
  }

  isGround(expr: Expr): boolean {
    charge(1);
    if (expr.kind === 'variable') return this.bound.has(expr);
    if (expr.kind === 'closure') return this.needs([expr]).every((variable) => this.bound.has(variable));
    return expr.operands.every((operand) => this.isGround(operand));
  }

  /** Whether matching a value against the expression gives all its variables a value. */
  isMatchable(expr: Expr): boolean {
    if (expr.kind === 'array') return expr.operands.every((item) => this.isMatchable(item));
    if (expr.kind !== 'object') return expr.kind === 'variable' || this.isGround(expr);
    return expr.operands.every((item, index) => (index % 2 === 0 ? this.isGround(item) : this.isMatchable(item)));
  }
}
