import { quote } from '@kube-usher/admission-types';
import { CompileError } from '../errors.ts';
import type { Location, RegoSource } from '../source.ts';

/** More than the largest object that Kubernetes stores. */
export const MAX_MODULE_LENGTH = 2_000_000;
/** Names are keys of maps, so they have a bound. */
export const MAX_NAME_LENGTH = 1024;

export interface Token extends Location {
  /** A template string is a `template` for each text that an expression follows, and then a `template-end`. */
  readonly type: 'word' | 'number' | 'string' | 'symbol' | 'template' | 'template-end' | 'end';
  /** For strings and templates, the text with its escapes read. */
  readonly text: string;
  readonly before: 'nothing' | 'space' | 'newline';
}

const BLANK = /[ \t\r]+|#[^\n]*/y;
const WORD = /[A-Za-z_]\w*/y;
const NUMBER = /(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/y;
const SYMBOL = /[:=!<>]=|[-+*/%&|<>=,;:.()[\]{}]/y;

/** Splits a module into tokens. A template string starts with the symbol `$`. */
export function tokenize({ text: given, file, lineOffset, columnOffset }: Required<RegoSource>): Token[] {
  const tokens: Token[] = [];
  /** For each open brace, the quote of the template string that it belongs to, if any. */
  const braces: (string | undefined)[] = [];
  let offset = 0;
  let line = lineOffset + 1;
  let lineStart = 0;
  let column = columnOffset + 1;
  let before: Token['before'] = 'newline';

  const fail = (reason: string): never => {
    throw new CompileError(reason, { file, line, column });
  };
  if (given.length > MAX_MODULE_LENGTH) fail(`the module is longer than ${MAX_MODULE_LENGTH} characters`);
  const text = given.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');

  function read(pattern: RegExp): string | undefined {
    pattern.lastIndex = offset;
    const found = pattern.exec(text)?.[0];
    offset += found?.length ?? 0;
    return found;
  }

  function push(type: Token['type'], content: string): void {
    tokens.push({ type, text: content, before, file, line, column });
    before = 'nothing';
  }

  function unescaped(written: string): string {
    try {
      return JSON.parse(`"${written.replaceAll('\t', '\\t')}"`) as string;
    } catch {
      return fail('the string has an invalid escape or a control character. Backquotes make a string without escapes');
    }
  }

  /** Reads up to the closing quote, or in a template up to the brace that opens an expression. */
  function readString(closing: string, isTemplate: boolean): void {
    const isRaw = closing === '`';
    let lines = 0;
    let written = '';
    let from = offset;
    for (; text[offset] !== closing && !(isTemplate && text[offset] === '{'); offset++) {
      if (offset >= text.length || (text[offset] === '\n' && !isRaw)) fail('the string is not closed');
      if (text[offset] === '\n') [lines, lineStart] = [lines + 1, offset + 1];
      if (text[offset] !== '\\') continue;
      if (isTemplate && text[offset + 1] === '{') [written, from] = [written + text.slice(from, offset), ++offset];
      else if (!isRaw) offset++;
    }
    written += text.slice(from, offset);
    const isEnd = text[offset++] === closing;
    if (!isEnd) braces.push(closing);
    push(isTemplate ? (isEnd ? 'template-end' : 'template') : 'string', isRaw ? written : unescaped(written));
    line += lines;
  }

  function readWordNumberOrSymbol(character: string): void {
    const word = read(WORD);
    if (word && word.length > MAX_NAME_LENGTH) fail(`the name is longer than ${MAX_NAME_LENGTH} characters`);
    const number = word ? undefined : read(NUMBER);
    if (number && read(WORD)) fail('the number runs into a name');
    if (word) push('word', word);
    else if (number) push('number', number);
    else push('symbol', read(SYMBOL) ?? fail(`unexpected character ${quote(character)}`));
  }

  function readToken(character: string): void {
    const following = text.charAt(offset + 1);
    if (character === '{') braces.push(undefined);
    const resumed = character === '}' ? braces.pop() : undefined;
    if (resumed !== undefined || character === '"' || character === '`') {
      offset++;
      readString(resumed ?? character, resumed !== undefined);
    } else if (character === '$' && (following === '"' || following === '`')) {
      offset += 2;
      push('symbol', '$');
      readString(following, true);
    } else {
      readWordNumberOrSymbol(character);
    }
  }

  for (;;) {
    column = offset - lineStart + columnOffset + 1;
    const character = text[offset];
    if (character === undefined) break;
    if (character === '\n') [line, lineStart, before] = [line + 1, ++offset, 'newline'];
    else if (!read(BLANK)) readToken(character);
    else if (before !== 'newline') before = 'space';
  }
  push('end', '');
  return tokens;
}
