import type { Cursor } from './cursor.ts';
import type { Term } from './tree.ts';

export const MEMBER = 'internal.member_2';
export const MEMBER_WITH_KEY = 'internal.member_3';

/** The infix operators and their builtins, from the loosest to the tightest. */
const LEVELS: readonly Readonly<Record<string, string>>[] = [
  { in: MEMBER },
  { '==': 'equal', '!=': 'neq', '<': 'lt', '<=': 'lte', '>': 'gt', '>=': 'gte' },
  { '|': 'or' },
  { '&': 'and' },
  { '+': 'plus', '-': 'minus' },
  { '*': 'mul', '/': 'div', '%': 'rem' },
];

const OPERATORS = new Map(
  LEVELS.flatMap((operators, level) =>
    Object.entries(operators).map(([symbol, builtin]) => [symbol, { builtin, level }] as const),
  ),
);

export function atOperator(cursor: Cursor): boolean {
  const { text } = cursor.peek();
  return OPERATORS.has(text) && cursor.at(text);
}

/** Reads operands joined by the operators of `level` and tighter. `first` is an operand that has been read already. */
export function parseInfix(cursor: Cursor, first = cursor.operand(), level = 0): Term {
  const { depth } = cursor;
  let left = first;
  for (;;) {
    const operator = atOperator(cursor) ? OPERATORS.get(cursor.peek().text) : undefined;
    if (!operator || operator.level < level) break;
    cursor.next();
    cursor.descend();
    const right = parseInfix(cursor, undefined, operator.level + 1);
    left = { kind: 'operator', builtin: operator.builtin, items: [left, right], at: left.at };
  }
  cursor.depth = depth;
  return left;
}

/** Reads a term where a comma separates nothing else, so that it may be `key, value in collection`. */
export function parseTerm(cursor: Cursor): Term {
  const first = parseInfix(cursor, undefined, 1);
  const { position } = cursor;
  if (cursor.keywords.has('in') && cursor.accept(',')) {
    const value = cursor.attempt(() => parseInfix(cursor, undefined, 1));
    if (!(value instanceof Error) && cursor.accept('in')) {
      const items = [first, value, parseInfix(cursor, undefined, 1)];
      return parseInfix(cursor, { kind: 'operator', builtin: MEMBER_WITH_KEY, items, at: first.at });
    }
    cursor.position = position;
  }
  return parseInfix(cursor, first);
}
