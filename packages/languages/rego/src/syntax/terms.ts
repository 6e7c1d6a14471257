import { CompileError } from '../errors.ts';
import { MAX_DIGITS, parseNumber } from '../values/numbers.ts';
import type { Cursor } from './cursor.ts';
import { parseBody, parseLiteral } from './literals.ts';
import { parseName } from './names.ts';
import { parseInfix, parseTerm } from './operators.ts';
import type { Body, Literal, Term } from './tree.ts';

const CONSTANTS = new Map([
  ['null', null],
  ['true', true],
  ['false', false],
]);

/** Reads a term that has no infix operator at its top. */
export function parseOperand(cursor: Cursor): Term {
  const { depth } = cursor;
  cursor.descend();
  const at = cursor.peek();
  let term: Term;
  if (cursor.at('-') && cursor.peek(1).type === 'word') {
    cursor.next();
    term = { kind: 'operator', builtin: 'minus', items: [{ kind: 'scalar', value: 0, at }, parseOperand(cursor)], at };
  } else {
    term = parsePrimary(cursor);
    if (term.kind !== 'scalar' && term.kind !== 'template') term = parseSuffixes(cursor, term);
  }
  cursor.depth = depth;
  return term;
}

function parsePrimary(cursor: Cursor): Term {
  const at = cursor.peek();
  if (at.type === 'string') return { kind: 'scalar', value: cursor.next().text, at };
  if (at.type === 'number' || cursor.at('-')) return parseSignedNumber(cursor);
  const constant = cursor.atKeyword() ? CONSTANTS.get(at.text) : undefined;
  if (constant !== undefined) return { kind: 'scalar', value: constant, at: cursor.next() };
  if (cursor.at('[')) return parseArray(cursor);
  if (cursor.at('{')) return parseBraces(cursor);
  if (cursor.at('$')) return parseTemplate(cursor);
  if (at.type === 'word') return parseName(cursor);
  if (!cursor.accept('(')) cursor.unexpected('a value');
  const inner = parseTerm(cursor);
  cursor.expect(')');
  return inner;
}

function parseSignedNumber(cursor: Cursor): Term {
  const at = cursor.peek();
  const sign = cursor.accept('-') ? '-' : '';
  if (cursor.peek().type !== 'number') cursor.unexpected('a number');
  const { text } = cursor.next();
  if (/^0\d/.test(text)) throw new CompileError('a number cannot start with 0', at);
  const value = parseNumber(sign + text);
  if (value === undefined) throw new CompileError(`a number's length and exponent are limited to ${MAX_DIGITS}`, at);
  return { kind: 'scalar', value, at };
}

/** Reads the `.name` and `[key]` that follow with no space. */
export function parsePath(cursor: Cursor): Term[] {
  const { depth } = cursor;
  const path: Term[] = [];
  while (cursor.touches('.') || cursor.touches('[')) {
    cursor.descend();
    if (cursor.accept('[')) {
      path.push(parseTerm(cursor));
      cursor.expect(']');
      continue;
    }
    cursor.next();
    const at = cursor.peek();
    if (at.type !== 'word' || at.before !== 'nothing') cursor.unexpected('a name straight after "."');
    path.push({ kind: 'scalar', value: cursor.next().text, at });
  }
  cursor.depth = depth;
  return path;
}

function parseSuffixes(cursor: Cursor, head: Term): Term {
  const { at } = head;
  const withPath = (start: Term): Term => {
    const path = parsePath(cursor);
    if (path.length === 0) return start;
    return start.kind === 'ref' ? { ...start, path: [...start.path, ...path] } : { kind: 'ref', head: start, path, at };
  };
  const callee = withPath(head);
  if (!cursor.touches('(')) return callee;
  cursor.next();
  const items = parseItems(cursor, ')');
  const isEmptySet = callee.kind === 'name' && callee.name === 'set' && items.length === 0;
  return withPath(isEmptySet ? { kind: 'set', items, at } : { kind: 'call', callee, items, at });
}

/** Reads a list up to its closing symbol. `first` is an item that has been read already. */
export function parseItems(cursor: Cursor, closing: string, first?: Term): Term[] {
  const items = first ? [first] : [];
  while (!cursor.accept(closing)) {
    if (items.length > 0 && !cursor.accept(',')) cursor.unexpected(`"," or "${closing}"`);
    if (!cursor.at(closing)) items.push(parseInfix(cursor));
  }
  return items;
}

/** Reads the body of a comprehension, if one follows. In `[a | b, c]` the bar is a union. */
function parseComprehensionBody(cursor: Cursor, closing: string): Body | undefined {
  const { position } = cursor;
  if (!cursor.accept('|')) return undefined;
  const first = parseLiteral(cursor);
  if (!cursor.at(',')) return parseBody(cursor, closing, first);
  cursor.position = position;
  return undefined;
}

function parseArray(cursor: Cursor): Term {
  const at = cursor.next();
  if (cursor.accept(',') || cursor.at(']')) return { kind: 'array', items: parseItems(cursor, ']'), at };
  const first = parseOperand(cursor);
  const body = parseComprehensionBody(cursor, ']');
  if (body) return { kind: 'comprehension', shape: 'array', head: [first], body, at };
  return { kind: 'array', items: parseItems(cursor, ']', parseInfix(cursor, first)), at };
}

function parseBraces(cursor: Cursor): Term {
  const at = cursor.next();
  if (cursor.accept('}')) return { kind: 'object', items: [], at };
  cursor.accept(',');
  const operand = parseOperand(cursor);
  const setBody = parseComprehensionBody(cursor, '}');
  if (setBody) return { kind: 'comprehension', shape: 'set', head: [operand], body: setBody, at };
  const first = parseInfix(cursor, operand);
  if (!cursor.accept(':')) return { kind: 'set', items: parseItems(cursor, '}', first), at };

  const value = parseOperand(cursor);
  const body = parseComprehensionBody(cursor, '}');
  if (body) return { kind: 'comprehension', shape: 'object', head: [first, value], body, at };
  const items = [first, parseInfix(cursor, value)];
  while (!cursor.accept('}')) {
    if (!cursor.accept(',')) cursor.unexpected('"," or "}"');
    if (cursor.at('}')) continue;
    items.push(parseInfix(cursor));
    cursor.expect(':');
    items.push(parseInfix(cursor));
  }
  return { kind: 'object', items, at };
}

function parseTemplate(cursor: Cursor): Term {
  const at = cursor.next();
  const parts: (string | Literal)[] = [];
  while (cursor.peek().type === 'template') {
    parts.push(cursor.next().text);
    const literal = parseLiteral(cursor);
    if (literal.kind !== 'term' || literal.isNegated) {
      throw new CompileError('only a value can stand between the braces of a template string', literal.at);
    }
    parts.push(literal);
  }
  if (cursor.peek().type !== 'template-end') cursor.unexpected('"}"');
  return { kind: 'template', parts: [...parts, cursor.next().text], at };
}
