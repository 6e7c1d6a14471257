// A rule once its names are resolved. Every expression keeps its parts in `operands`, so one function can walk them all.
import type { Builtin } from '../builtins/builtin.ts';
import type { Location } from '../source.ts';
import type { CollectionShape } from '../syntax/tree.ts';
import type { Value } from '../values/value.ts';
import type { KnownPath, RuleNode } from './rule-tree.ts';

export interface Variable {
  readonly kind: 'variable';
  readonly operands: readonly Expr[];
  /** Empty for a variable that the compiler made up. */
  readonly name: string;
  /** Its place in the frame of its rule. */
  readonly slot: number;
  readonly at: Location;
}

export interface Ref {
  readonly kind: 'ref';
  /** What is read from, and then the keys. */
  readonly operands: readonly Expr[];
  /** For the start of a longer reference, the keys that will be read from its value. */
  readonly rest: KnownPath;
  readonly at: Location;
}

/** An expression with a body of its own. `none` is true if its body has no solution. */
export interface Closure {
  readonly kind: 'closure';
  readonly shape: CollectionShape | 'every' | 'none';
  /** For `every`, the domain. */
  readonly operands: readonly Expr[];
  /** What each solution yields. For `every`, the variables for the key and the value. */
  readonly head: readonly Expr[];
  readonly body: readonly Statement[];
}

export type Callee = Builtin | RuleNode;

export type Expr =
  | Variable
  | Ref
  | Closure
  | { readonly kind: 'constant'; readonly operands: readonly Expr[]; readonly value: Value }
  | { readonly kind: 'input' | 'data' | CollectionShape; readonly operands: readonly Expr[] }
  | { readonly kind: 'call'; readonly operands: readonly Expr[]; readonly callee: Callee }
  | { readonly kind: 'print'; readonly operands: readonly Expr[]; readonly at: Location };

/** One `with`. */
export type Modifier =
  | { readonly kind: 'input' | 'data'; readonly path: readonly string[]; readonly value: Expr }
  | { readonly kind: 'result'; readonly target: Callee; readonly value: Expr }
  | { readonly kind: 'function'; readonly target: Callee; readonly replacement: Callee };

/**
 * A `test` holds if its one operand is defined and not false. `unify` has two operands, and so has `result`, which is
 * a call and the extra argument that receives its result.
 */
export interface Statement {
  readonly kind: 'test' | 'unify' | 'result';
  readonly operands: readonly Expr[];
  readonly isNegated: boolean;
  readonly modifiers: readonly Modifier[];
}

export const INPUT: Expr = { kind: 'input', operands: [] };
export const DATA: Expr = { kind: 'data', operands: [] };

export function constant(value: Value): Expr {
  return { kind: 'constant', value, operands: [] };
}

export function constantValue(expr: Expr): Value | undefined {
  return expr.kind === 'constant' ? expr.value : undefined;
}

export function ref(head: Expr, path: readonly Expr[], at: Location): Expr {
  if (path.length === 0 && head !== DATA) return head;
  return { kind: 'ref', operands: [...(head.kind === 'ref' ? head.operands : [head]), ...path], rest: [], at };
}

export function test(expr: Expr): Statement {
  return { kind: 'test', operands: [expr], isNegated: false, modifiers: [] };
}

export function unify(left: Expr, right: Expr): Statement {
  return { kind: 'unify', operands: [left, right], isNegated: false, modifiers: [] };
}

export function mapOperands(expr: Expr, change: (operand: Expr, index: number) => Expr): Expr {
  const operands = expr.operands.map(change);
  return operands.every((operand, index) => operand === expr.operands[index]) ? expr : { ...expr, operands };
}

export function modifierValues(modifiers: readonly Modifier[]): Expr[] {
  return modifiers.flatMap((modifier) => (modifier.kind === 'function' ? [] : [modifier.value]));
}

export function expressionsOf({ operands, modifiers }: Statement): Expr[] {
  return [...operands, ...modifierValues(modifiers)];
}

/** Hands out the slots of one frame. */
export class Slots {
  readonly #at: Location;
  count = 0;

  constructor(at: Location) {
    this.#at = at;
  }

  variable(name = '', at = this.#at): Variable {
    return { kind: 'variable', operands: [], name, slot: this.count++, at };
  }
}
