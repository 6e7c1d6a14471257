import { Box, MAX_INT, MAX_UINT, MIN_INT, toDouble, toInt, type Value } from './values.ts';

const ESCAPE = /\\(?:[xX][\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[0-3][0-7]{2}|[^])/g;
/** What follows a backslash, and the character that it stands for. */
export const NAMED_ESCAPES: Readonly<Record<string, string>> = {
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};

export function toBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

/** The value of a literal. A number may have a sign, since the least int has no positive counterpart. */
export function readLiteral(text: string, refuse: (message: string) => never): Value {
  return /["']$/.test(text) ? readText(text, refuse) : readNumber(text, refuse);
}

function readNumber(text: string, refuse: (message: string) => never): Value {
  if (!text.includes('x') && /[.eE]/.test(text)) {
    return Number.isFinite(Number(text)) ? toDouble(Number(text)) : refuse('invalid double literal');
  }
  const value = BigInt(text.replace(/^-|[uU]$/g, '')) * (text.startsWith('-') ? -1n : 1n);
  if (/[uU]$/.test(text)) {
    return value < 0n || value > MAX_UINT ? refuse('invalid uint literal') : new Box('uint', value);
  }
  return value < MIN_INT || value > MAX_INT ? refuse('invalid int literal') : toInt(value);
}

function readText(text: string, refuse: (message: string) => never): Value {
  const [opening = '', bytes, raw, quotes = ''] = /^(b)?(r)?("""|'''|"|')/i.exec(text) ?? [];
  const body = text.slice(opening.length, -quotes.length).replace(/\r\n?/g, '\n');
  const encoded = bytes ? toBytes(body) : body;

  const unescape = (escape: string): string => {
    const letter = escape.charAt(1);
    const invalid = (): never => refuse(`invalid escape sequence ${escape} (a raw string, r'...', has no escapes)`);
    if (escape.length === 2) return '\\?"\'`'.includes(letter) ? letter : (NAMED_ESCAPES[letter] ?? invalid());
    const code = /\d/.test(letter) ? parseInt(escape.slice(1), 8) : parseInt(escape.slice(2), 16);
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) || (bytes && /u/i.test(letter))) invalid();
    return String.fromCodePoint(code);
  };
  const content = raw ? encoded : encoded.replace(ESCAPE, unescape);
  return bytes ? new Box('bytes', content) : content;
}
