import { CompileError } from '../errors.ts';
import { namePath, type Term, type With } from '../syntax/tree.ts';
import type { Callee, Modifier } from './expressions.ts';
import { documentPath, resolveTerm, type Place } from './resolve-terms.ts';
import { RuleNode } from './rule-tree.ts';

/** Builtins that are part of the language's machinery. */
const IRREPLACEABLE = /^(?:internal\.|walk$)/;

function functionNamed(term: Term, { names, scope }: Place): Callee | undefined {
  const path = namePath(term);
  const callee = path && !scope.hides(path[0] ?? '') ? names.find(path) : undefined;
  return callee instanceof RuleNode && callee.kind !== 'function' ? undefined : callee;
}

export function resolveWith({ target, value }: With, place: Place): Modifier {
  const fail = (reason: string): never => {
    throw new CompileError(reason, target.at);
  };
  const callee = functionNamed(target, place);
  if (callee) {
    if (IRREPLACEABLE.test(callee.name)) fail(`"with" cannot replace ${callee.name}`);
    const replacement = functionNamed(value, place);
    if (!replacement) return { kind: 'result', target: callee, value: resolveTerm(value, place) };
    if (replacement.arity !== callee.arity) fail(`${replacement.name} and ${callee.name} take different arguments`);
    return { kind: 'function', target: callee, replacement };
  }

  const [first = '', ...rest] = namePath(target) ?? [];
  const [start, ...prefix] =
    documentPath(first, place) ??
    fail(
      `"with" cannot replace ${[first, ...rest].join('.') || 'this'}: it is not a path in input or data, a function or a supported builtin`,
    );
  const path = [...prefix, ...rest];
  if (start === 'data') {
    const above = place.names.root.rulesUnder(path).find((node) => node.path.length < path.length);
    if (above) fail(`"with" cannot replace a part of the rule ${above.name}`);
  }
  return { kind: start === 'data' ? 'data' : 'input', path, value: resolveTerm(value, place) };
}
