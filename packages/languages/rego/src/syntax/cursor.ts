import { quote } from '@kube-usher/admission-types';
import { charge } from '../budget.ts';
import { CompileError } from '../errors.ts';
import type { Token } from './tokens.ts';
import type { RegoVersion, Term } from './tree.ts';

/** How deep terms may nest. Each operator of a chain, and each key of a reference, counts as a level. */
export const MAX_DEPTH = 250;

const KEYWORDS = ['as', 'default', 'else', 'false', 'import', 'not', 'null', 'package', 'some', 'true', 'with'];
/** Keywords in v1, and in v0 once they are imported. */
export const FUTURE_KEYWORDS = ['contains', 'every', 'if', 'in'];

/** The parser's place in a module's tokens, and the keywords that are in force there. */
export class Cursor {
  readonly #tokens: readonly Token[];
  readonly #parseOperand: (cursor: Cursor) => Term;
  /** The parser reads ambiguous text twice, so ambiguities inside each other could take exponential time. */
  #readsLeft: number;
  readonly keywords = new Set(KEYWORDS);
  version: RegoVersion = 'v0';
  /** Whether the module imports `future.keywords.not`, with which `not` takes a body. */
  hasNotBodies = false;
  position = 0;
  depth = 0;

  constructor(tokens: readonly Token[], version: RegoVersion, parseOperand: (cursor: Cursor) => Term) {
    this.#tokens = tokens;
    this.#parseOperand = parseOperand;
    this.#readsLeft = 10_000 + 8 * tokens.length;
    if (version === 'v1') this.useV1();
  }

  useV1(): void {
    this.version = 'v1';
    for (const keyword of FUTURE_KEYWORDS) this.keywords.add(keyword);
  }

  peek(ahead = 0): Token {
    return this.#tokens[Math.min(this.position + ahead, this.#tokens.length - 1)] as Token;
  }

  next(): Token {
    if (--this.#readsLeft < 0)
      throw new CompileError('the expression is too ambiguous. Put unions in parentheses', this.peek());
    this.position++;
    return this.peek(-1);
  }

  /** Whether the next token is a keyword. A word that starts a reference, as in `default.name`, is none. */
  atKeyword(): boolean {
    const { type, text } = this.peek();
    return type === 'word' && this.keywords.has(text) && !this.touches('.', 1) && !this.touches('[', 1);
  }

  /** Whether the next token is this symbol or keyword. */
  at(text: string): boolean {
    const token = this.peek();
    return token.text === text && (token.type === 'symbol' || this.atKeyword());
  }

  /** Whether a symbol comes with no space before it. */
  touches(symbol: string, ahead = 0): boolean {
    const { type, text, before } = this.peek(ahead);
    return type === 'symbol' && text === symbol && before === 'nothing';
  }

  accept(text: string): boolean {
    if (!this.at(text)) return false;
    this.next();
    return true;
  }

  expect(text: string): void {
    if (!this.accept(text)) this.unexpected(`"${text}"`);
  }

  unexpected(expected: string): never {
    const token = this.peek();
    const { type, text } = token;
    const isQuotable = type === 'word' || type === 'symbol' || type === 'number';
    const found = isQuotable
      ? quote(text)
      : { end: 'the end of the module', string: 'a string' }[type as 'end'] || '"}"';
    const needsImport = type === 'word' && FUTURE_KEYWORDS.includes(text) && !this.keywords.has(text);
    const hint = needsImport ? `. In Rego v0, "${text}" needs "import future.keywords.${text}"` : '';
    throw new CompileError(`expected ${expected}, but found ${found}${hint}`, token);
  }

  /** Reads an operand. Operands hold operators and bodies, so the parsers of those come back to operands here. */
  operand(): Term {
    return this.#parseOperand(this);
  }

  /** Goes one level deeper. The caller puts `depth` back when its term is complete. */
  descend(): void {
    if (++this.depth > MAX_DEPTH) {
      throw new CompileError(`the expression is nested more than ${MAX_DEPTH} levels deep`, this.peek());
    }
  }

  /** Tries one reading of what comes next. If that is not valid, it goes back and returns the error. */
  attempt<Result>(parse: () => Result): Result | CompileError {
    const { position, depth } = this;
    try {
      return parse();
    } catch (error) {
      if (!(error instanceof CompileError) || this.#readsLeft < 0) throw error;
      charge(500);
      Object.assign(this, { position, depth });
      return error;
    }
  }
}
