import { charge } from '../budget.ts';
import type { Builtin } from '../builtins/builtin.ts';
import { findBuiltin, templateString } from '../builtins/index.ts';
import { CompileError } from '../errors.ts';
import { namePath, type Body, type CollectionShape, type Literal, type Term } from '../syntax/tree.ts';
import { collectionOf } from '../values/collections.ts';
import { constant, constantValue, DATA, INPUT, ref, unify } from './expressions.ts';
import type { Expr, Statement } from './expressions.ts';
import type { ModuleNames } from './names.ts';
import { RuleNode } from './rule-tree.ts';
import type { Name, Scope } from './scope.ts';

/** Where a term stands. */
export interface Place {
  readonly names: ModuleNames;
  readonly scope: Scope;
  /** A comprehension holds a body, which holds terms in turn. */
  readonly resolveBody: (body: Body, place: Place, isYielded: boolean) => Statement[];
}

export function builtinCall(name: string, operands: readonly Expr[]): Expr {
  return { kind: 'call', callee: findBuiltin(name) as Builtin, operands };
}

/** The path from `data` or `input` that a name stands for, unless it is a variable. */
export function documentPath(name: string, { names, scope }: Place): readonly string[] | undefined {
  const isVariable = name === 'input' || name === 'data' ? scope.declared(name) : scope.hides(name);
  return isVariable ? undefined : names.pathOf(name);
}

function resolveName({ name, at }: Name, place: Place): Expr {
  const [start, ...path] = documentPath(name, place) ?? [];
  if (start === undefined) return place.scope.variable(name, at);
  return ref(start === 'data' ? DATA : INPUT, path.map(constant), at);
}

/** A collection of constants is built once, here. */
function collection(kind: CollectionShape, operands: readonly Expr[]): Expr {
  const values = operands.map(constantValue);
  return values.every((value) => value !== undefined) ? constant(collectionOf(kind, values)) : { kind, operands };
}

/** Resolves a body and what it yields. A yielded term may iterate, so it is computed by a last line of the body. */
export function resolveYielding(body: Body, head: readonly Term[], place: Place): { body: Statement[]; head: Expr[] } {
  const isYielded = head.some(({ kind }) => kind !== 'scalar');
  const statements = place.resolveBody(body, place, isYielded);
  const yielded = head.map((term) => {
    const expr = resolveTerm(term, place);
    if (expr.kind === 'constant' || expr.kind === 'variable') return expr;
    const result = place.scope.slots.variable();
    statements.push(unify(result, expr));
    return result;
  });
  return { body: statements, head: yielded };
}

/** The set of a term's values, which is empty where the term is undefined. */
function valuesOf(literal: Literal, place: Place): Expr {
  const { at } = literal;
  if (literal.kind !== 'term') throw new CompileError('expected a value', at);
  // No name that a policy can write is empty.
  const left: Term = { kind: 'name', name: '', at };
  const body: Body = [{ ...literal, kind: 'assign', left, right: literal.term }];
  return resolveTerm({ kind: 'comprehension', shape: 'set', head: [left], body, at }, place);
}

/** The function that a call names, or undefined for `print`. */
export function calleeOf(call: Term & { kind: 'call' }, { names }: Place): Builtin | RuleNode | undefined {
  const path = namePath(call.callee);
  if (!path) throw new CompileError('only a function can be called, by its name', call.at);
  return path.join('.') === 'print' && !names.pathOf('print') ? undefined : names.callee(path, call.at);
}

function resolveCall(call: Term & { kind: 'call' }, place: Place): Expr {
  const { items, at } = call;
  const callee = calleeOf(call, place);
  if (!callee) {
    const operands = items.map((term) => valuesOf({ kind: 'term', term, at, isNegated: false, withs: [] }, place));
    return { kind: 'print', operands, at };
  }
  if (items.length !== callee.arity) {
    const count = `${callee.arity} argument${callee.arity === 1 ? '' : 's'}`;
    throw new CompileError(`${callee.name} takes ${count}, but is given ${items.length}`, at);
  }
  if (callee instanceof RuleNode && callee.kind !== 'function') return ref(DATA, callee.path.map(constant), at);
  const expr: Expr = { kind: 'call', callee, operands: items.map((item) => resolveTerm(item, place)) };
  // `walk` has many results. Its builtin lists them, and the reference takes each in turn.
  return callee.name === 'walk' ? ref(expr, [place.scope.variable('_', at)], at) : expr;
}

export function resolveTerm(term: Term, place: Place): Expr {
  charge(4);
  const resolveAll = (terms: readonly Term[]): Expr[] => terms.map((item) => resolveTerm(item, place));
  switch (term.kind) {
    case 'scalar':
      return constant(term.value);
    case 'name':
      return resolveName(term, place);
    case 'ref':
      return ref(resolveTerm(term.head, place), resolveAll(term.path), term.at);
    case 'call':
      return resolveCall(term, place);
    case 'operator':
      return builtinCall(term.builtin, resolveAll(term.items));
    case 'comprehension': {
      const inner = { ...place, scope: place.scope.inner(term.body) };
      return { kind: 'closure', shape: term.shape, operands: [], ...resolveYielding(term.body, term.head, inner) };
    }
    case 'template': {
      const parts = term.parts.map((part) => (typeof part === 'string' ? constant(part) : valuesOf(part, place)));
      return { kind: 'call', callee: templateString, operands: [collection('array', parts)] };
    }
    default:
      return collection(term.kind, resolveAll(term.items));
  }
}
