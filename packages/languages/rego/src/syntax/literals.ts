import { CompileError } from '../errors.ts';
import type { Cursor } from './cursor.ts';
import { parseName } from './names.ts';
import { MEMBER, MEMBER_WITH_KEY, parseTerm } from './operators.ts';
import type { Body, Expression, Iteration, Literal, Term, With } from './tree.ts';

/** Each line of a body takes room on the stack while the lines after it run. */
export const MAX_BODY_LENGTH = 1000;

/** Reads literals up to the closing symbol. `first` is a literal that has been read already. */
export function parseBody(cursor: Cursor, closing: string, first?: Literal): Body {
  const { depth } = cursor;
  cursor.descend();
  if (!first && cursor.at(closing)) throw new CompileError('the body is empty', cursor.peek());
  const body = [first ?? parseLiteral(cursor)];
  while (!cursor.accept(closing)) {
    const isSeparated = cursor.accept(';') || (cursor.peek().before === 'newline' && cursor.peek().type !== 'end');
    if (!isSeparated) cursor.unexpected(`a new line, ";" or "${closing}"`);
    if (body.length === MAX_BODY_LENGTH) {
      throw new CompileError(`the body has more than ${MAX_BODY_LENGTH} expressions`, cursor.peek());
    }
    body.push(parseLiteral(cursor));
  }
  cursor.depth = depth;
  return body;
}

export function parseLiteral(cursor: Cursor): Literal {
  const at = cursor.peek();
  let isNegated = cursor.accept('not');
  let expression: Expression;
  if (isNegated && cursor.hasNotBodies) {
    const body = cursor.accept('{')
      ? parseBody(cursor, '}')
      : [{ ...parsePlain(cursor), at, isNegated: false, withs: [] }];
    [expression, isNegated] = [{ kind: 'not-body', body }, false];
  } else if (cursor.at('some') || cursor.at('every')) {
    if (isNegated) throw new CompileError(`"${cursor.peek().text}" cannot be negated`, at);
    expression = cursor.next().text === 'some' ? parseSome(cursor) : parseEvery(cursor);
  } else {
    expression = parsePlain(cursor);
  }
  const withs: With[] = [];
  while (cursor.accept('with')) {
    const target = cursor.operand();
    cursor.expect('as');
    withs.push({ target, value: parseTerm(cursor) });
  }
  return { ...expression, at, isNegated, withs };
}

function parsePlain(cursor: Cursor): Expression {
  const left = parseTerm(cursor);
  if (cursor.accept(':=')) return { kind: 'assign', left, right: parseTerm(cursor) };
  if (cursor.accept('=')) return { kind: 'unify', left, right: parseTerm(cursor) };
  return { kind: 'term', term: left };
}

function asIteration(term: Term): Iteration | undefined {
  if (term.kind !== 'operator' || (term.builtin !== MEMBER && term.builtin !== MEMBER_WITH_KEY)) return undefined;
  const [domain, value, key] = term.items.toReversed() as [Term, Term, Term?];
  return { key, value, domain };
}

function parseSome(cursor: Cursor): Expression {
  const { position } = cursor;
  const iteration = asIteration(parseTerm(cursor));
  if (iteration) return { kind: 'some-in', ...iteration };
  cursor.position = position;
  const names = [parseName(cursor)];
  while (cursor.accept(',')) names.push(parseName(cursor));
  return { kind: 'some', names };
}

function parseEvery(cursor: Cursor): Expression {
  const term = parseTerm(cursor);
  const iteration = asIteration(term);
  if (iteration?.value.kind !== 'name' || (iteration.key && iteration.key.kind !== 'name')) {
    throw new CompileError('"every" takes "value in collection" or "key, value in collection"', term.at);
  }
  cursor.expect('{');
  return { kind: 'every', ...iteration, body: parseBody(cursor, '}') };
}
