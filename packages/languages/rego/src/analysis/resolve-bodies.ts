import { CompileError } from '../errors.ts';
import { MEMBER } from '../syntax/operators.ts';
import type { Body, Literal, Term } from '../syntax/tree.ts';
import { expressionsOf, ref, test, unify, type Expr, type Statement, type Variable } from './expressions.ts';
import { builtinCall, calleeOf, resolveTerm, type Place } from './resolve-terms.ts';
import { resolveWith } from './resolve-with.ts';
import { patternNames, type Name } from './scope.ts';
import { variablesIn } from './variables.ts';

export function declare(name: Name, { names, scope }: Place, variable?: Variable): Variable {
  if (names.module.version === 'v1' && (name.name === 'input' || name.name === 'data')) {
    throw new CompileError(`in Rego v1, a variable cannot be named "${name.name}"`, name.at);
  }
  return scope.declare(name, variable);
}

function checkAssignable(term: Term): void {
  if (term.kind === 'array') term.items.forEach(checkAssignable);
  else if (term.kind === 'object') term.items.filter((_, index) => index % 2 === 1).forEach(checkAssignable);
  else if (term.kind !== 'name') {
    throw new CompileError('":=" assigns only to variables, and to arrays and objects of variables', term.at);
  }
}

function declarePattern(term: Term, place: Place): Expr {
  for (const name of patternNames(term)) declare(name, place);
  return resolveTerm(term, place);
}

/** A call that stands alone may have one more argument, which receives its result. */
function resolveTest(term: Term, isNegated: boolean, place: Place): Statement {
  if (term.kind !== 'call' || calleeOf(term, place)?.arity !== term.items.length - 1) {
    return test(resolveTerm(term, place));
  }
  const call = resolveTerm({ ...term, items: term.items.slice(0, -1) }, place);
  const result = resolveTerm(term.items.at(-1) as Term, place);
  const [pairs] = call.operands;
  // A negated `walk` binds nothing, and asks whether the pair is among those listed.
  if (isNegated && call.kind === 'ref' && pairs?.kind === 'call') return test(builtinCall(MEMBER, [result, pairs]));
  return { ...unify(call, result), kind: 'result' };
}

function resolveExpression(literal: Exclude<Literal, { kind: 'some' }>, place: Place): Statement {
  const { scope } = place;
  const { at } = literal;
  const wildcard: Name = { kind: 'name', name: '_', at };
  switch (literal.kind) {
    case 'term':
      return resolveTest(literal.term, literal.isNegated, place);
    case 'unify':
      return unify(resolveTerm(literal.left, place), resolveTerm(literal.right, place));
    case 'assign': {
      if (literal.isNegated) throw new CompileError('":=" cannot be negated', at);
      checkAssignable(literal.left);
      const right = resolveTerm(literal.right, place);
      return unify(declarePattern(literal.left, place), right);
    }
    case 'some-in': {
      const domain = resolveTerm(literal.domain, place);
      const key = declarePattern(literal.key ?? wildcard, place);
      return unify(declarePattern(literal.value, place), ref(domain, [key], at));
    }
    case 'every': {
      const operands = [resolveTerm(literal.domain, place)];
      const outer = { ...place, scope: scope.inner([]) };
      const head = [literal.key ?? wildcard, literal.value].map((name) => declare(name as Name, outer));
      const body = resolveBody(literal.body, { ...place, scope: outer.scope.inner(literal.body) });
      return test({ kind: 'closure', shape: 'every', operands, head, body });
    }
    case 'not-body': {
      const body = resolveBody(literal.body, { ...place, scope: scope.inner(literal.body) });
      return test({ kind: 'closure', shape: 'none', operands: [], head: [], body });
    }
  }
}

/** `isYielded` says that a head follows, which may be the only user of a variable from `some`. */
export function resolveBody(body: Body, place: Place, isYielded = false): Statement[] {
  const announced: Variable[] = [];
  const statements = body.flatMap((literal): Statement[] => {
    if (literal.kind === 'some') {
      for (const name of literal.names) announced.push(declare(name as Name, place));
      return [];
    }
    const modifiers = literal.withs.map((modifier) => resolveWith(modifier, place));
    return [{ ...resolveExpression(literal, place), isNegated: literal.isNegated, modifiers }];
  });
  if (announced.length > 0 && !isYielded) {
    const used = variablesIn(statements.flatMap(expressionsOf));
    const unused = announced.find((variable) => variable.name !== '_' && !used.has(variable));
    if (unused) throw new CompileError(`var ${unused.name} is declared and not used`, unused.at);
  }
  return statements;
}
