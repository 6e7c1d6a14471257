import { CompileError } from '../errors.ts';
import type { Location } from '../source.ts';
import type { Cursor } from './cursor.ts';
import { parseBody, parseLiteral } from './literals.ts';
import { parseName } from './names.ts';
import { atOperator, parseTerm } from './operators.ts';
import { parseItems, parsePath } from './terms.ts';
import type { Body, Branch, Rule, Term } from './tree.ts';

function trueAt(at: Location): Term {
  return { kind: 'scalar', value: true, at };
}

function parseValue(cursor: Cursor): Term | undefined {
  return cursor.accept(':=') || cursor.accept('=') ? parseTerm(cursor) : undefined;
}

function parseBlock(cursor: Cursor): Body {
  cursor.expect('{');
  return parseBody(cursor, '}');
}

/** After `if`, a brace opens a body, or else a value such as the set in `if {1, 2} & found == found`. */
function parseCondition(cursor: Cursor): Body {
  if (!cursor.at('{')) return [parseLiteral(cursor)];
  const { position } = cursor;
  const block = cursor.attempt(() => parseBlock(cursor));
  const goesOn = atOperator(cursor) || cursor.at('=') || cursor.at(':=') || cursor.touches('[') || cursor.touches('.');
  if (!(block instanceof Error)) {
    if (!goesOn) return block;
    cursor.position = position;
    return [parseLiteral(cursor)];
  }
  const literal = cursor.attempt(() => parseLiteral(cursor));
  if (literal instanceof Error || (literal.kind === 'term' && literal.term.kind === 'set')) throw block;
  return [literal];
}

function parseOptionalBody(cursor: Cursor, needsIf: boolean): Body | undefined {
  if (cursor.accept('if')) return parseCondition(cursor);
  if (!cursor.at('{')) return undefined;
  if (needsIf) throw new CompileError('in Rego v1, "if" is required before the body of a rule', cursor.peek());
  return parseBlock(cursor);
}

function parseElse(cursor: Cursor): Branch {
  const at = cursor.next();
  const value = parseValue(cursor);
  const body = parseOptionalBody(cursor, cursor.version === 'v1');
  if (!value && !body) cursor.unexpected('a value or a body after "else"');
  return { at, value: value ?? trueAt(at), body: body ?? [] };
}

/** Whether a term has no name in it outside comprehensions. */
export function isLiteralValue(term: Term): boolean {
  if (term.kind === 'array' || term.kind === 'set' || term.kind === 'object') return term.items.every(isLiteralValue);
  return term.kind === 'scalar' || term.kind === 'comprehension';
}

/** Reads one rule, which is several if more bodies follow its first. */
export function parseRules(cursor: Cursor): Rule[] {
  const at = cursor.peek();
  const fail = (reason: string): never => {
    throw new CompileError(reason, at);
  };
  const isDefault = cursor.accept('default');
  if (cursor.peek().type !== 'word') cursor.unexpected('a rule');
  const { name } = parseName(cursor);
  const path = parsePath(cursor);
  const isCall = cursor.accept('(');
  const parameters = isCall ? parseItems(cursor, ')') : [];
  let isMultiValue = cursor.accept('contains');
  let value = isMultiValue ? parseTerm(cursor) : parseValue(cursor);
  const isV1 = cursor.version === 'v1';
  const isFixed = path.every(isLiteralValue);
  if (isCall && isMultiValue) fail('a function cannot have "contains"');
  if (isCall && !isFixed) fail("a function's name cannot have a variable in it");
  if (isV1 && (name === 'input' || name === 'data')) fail(`in Rego v1, a rule cannot be named "${name}"`);

  if (isDefault) {
    if (!value || isMultiValue) return cursor.unexpected('":=" and a value');
    if (!isLiteralValue(value) || !isFixed) fail('a default rule cannot have a variable, a reference or a call in it');
    if (parameters.some(({ kind }) => kind !== 'name')) fail("a default function's parameters must be variables");
    return [{ at, name, path, parameters, isDefault, isMultiValue, branches: [{ at, value, body: [] }] }];
  }

  if (!value && !isCall && path.length === 1 && !cursor.at('if')) {
    if (isV1) fail('in Rego v1, a rule that makes a set needs "contains", and any other needs a value or "if"');
    [isMultiValue, value] = [true, path.pop()];
  }
  const body = parseOptionalBody(cursor, isV1);
  if (!body && !value && (isV1 || (!isCall && path.length === 0))) cursor.unexpected('a value or a body for the rule');
  const first = { at, value: value ?? trueAt(at), body: body ?? [] };
  const branches: Branch[] = [first];
  while (body && cursor.at('else')) {
    if (isMultiValue || !isFixed) fail('"else" cannot follow a rule that makes a set or has a variable in its name');
    branches.push(parseElse(cursor));
  }
  const rule = { at, name, path, parameters, isDefault, isMultiValue, branches };
  const rules: Rule[] = [rule];
  while (body && branches.length === 1 && cursor.at('{')) {
    const next = cursor.peek();
    rules.push({ ...rule, at: next, branches: [{ ...first, at: next, body: parseOptionalBody(cursor, isV1) ?? [] }] });
  }
  return rules;
}
