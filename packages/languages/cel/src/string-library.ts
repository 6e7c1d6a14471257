import { charge, chargeText } from './cost.ts';
import { fail } from './errors.ts';
import type { Library } from './library.ts';
import { NAMED_ESCAPES } from './literals.ts';
import type { Int, List } from './values.ts';

const SURROGATE = /[\ud800-\udfff]/;
const SPACE = /\p{White_Space}/u;

/** CEL counts code points. Text with no surrogates can be indexed as it is. */
function characters(text: string): string | string[] {
  charge(text.length / 1000);
  if (!SURROGATE.test(text)) return text;
  charge(text.length / 4);
  return Array.from(text);
}

function size(text: string): number {
  return characters(text).length;
}

function substring(text: string, start: Int, end?: Int): string {
  const all = characters(text);
  if (end !== undefined && start > end) fail(`invalid substring range. start: ${start}, end: ${end}`);
  for (const index of [start, end ?? start]) if (index < 0 || index > all.length) fail(`index out of range: ${index}`);
  const part = all.slice(Number(start), Number(end ?? all.length));
  return typeof part === 'string' ? part : part.join('');
}

function search(text: string, part: string, offset: Int, method: 'indexOf' | 'lastIndexOf'): Int {
  if (part === '') return offset;
  if (offset < 0) fail(`index out of range: ${offset}`);
  if (offset >= size(text)) return -1;
  // Searching backwards has no linear bound.
  chargeText(text.length * (method === 'indexOf' ? 1 : 1 + part.length / 100));
  const found = text[method](part, substring(text, 0, offset).length);
  return found < 0 ? -1 : size(text.slice(0, found));
}

/** As in Go, a negative limit is none, and the last part holds the rest. */
function split(text: string, separator: string, limit: Int): string[] {
  chargeText(2 * text.length);
  const parts = separator === '' ? Array.from(text) : text.split(separator);
  if (limit < 0 || limit >= parts.length) return parts;
  const last = Number(limit) - 1;
  return last < 0 ? [] : [...parts.slice(0, last), parts.slice(last).join(separator)];
}

function replace(text: string, old: string, replacement: string, limit: Int): string {
  const parts = old === '' ? ['', ...split(text, '', -1), ''] : split(text, old, -1);
  const count = limit < 0 ? parts.length - 1 : Math.min(Number(limit), parts.length - 1);
  chargeText(count * replacement.length);
  const replaced = parts.slice(0, count + 1).join(replacement);
  return [replaced].concat(parts.slice(count + 1)).join(old);
}

function join(list: List, separator: string): string {
  for (const item of list) {
    if (typeof item !== 'string') fail('join: invalid input: the list holds a value that is not a string');
    chargeText(1 + item.length + separator.length);
  }
  return (list as readonly string[]).join(separator);
}

function concatenate(a: string, b: string): string {
  chargeText(a.length + b.length);
  return a + b;
}

function trim(text: string): string {
  chargeText(text.length);
  let [start, end] = [0, text.length];
  while (start < end && SPACE.test(text.charAt(start))) start++;
  while (start < end && SPACE.test(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

function changeCase(letters: RegExp, change: (text: string) => string): (text: string) => string {
  return (text) => {
    chargeText(text.length);
    return /[\u0080-\uffff]/.test(text) ? text.replace(letters, change) : change(text);
  };
}

export function quote(text: string): string {
  chargeText(2 * text.length);
  const escape = (found: string): string => {
    const letter = Object.keys(NAMED_ESCAPES).find((name) => NAMED_ESCAPES[name] === found);
    return letter === undefined ? found : `\\${letter}`;
  };
  return `"${text.replace(/["\\]/g, '\\$&').replace(/\p{Cc}/gu, escape)}"`;
}

export function stringLibrary(): Library {
  return {
    'size(string): int': size,
    '.size(string): int': size,
    '+(string, string): string': concatenate,
    '+(bytes, bytes): bytes': concatenate,
    'size(bytes): int': (bytes: string) => bytes.length,
    '.size(bytes): int': (bytes: string) => bytes.length,
    '.contains(string, string): bool': (text: string, part: string) => {
      chargeText(part === '' ? 0 : (text.length * Math.min(part.length, 10)) / 10);
      return text.includes(part);
    },
    '.startsWith(string, string): bool': (text: string, part: string) => {
      chargeText(part.length);
      return text.startsWith(part);
    },
    '.endsWith(string, string): bool': (text: string, part: string) => {
      chargeText(part.length);
      return text.endsWith(part);
    },
    '.charAt(string, int): string': (text: string, index: Int) => {
      const all = characters(text);
      return index < 0 || index > all.length ? fail(`index out of range: ${index}`) : (all[Number(index)] ?? '');
    },
    '.indexOf(string, string): int': (text: string, part: string) => search(text, part, 0, 'indexOf'),
    '.indexOf(string, string, int): int': (text: string, part: string, at: Int) => search(text, part, at, 'indexOf'),
    '.lastIndexOf(string, string): int': (text: string, part: string) =>
      part === '' ? size(text) : search(text, part, Math.max(size(text) - 1, 0), 'lastIndexOf'),
    '.lastIndexOf(string, string, int): int': (text: string, part: string, at: Int) =>
      search(text, part, at, 'lastIndexOf'),
    '.lowerAscii(string): string': changeCase(/[A-Z]+/g, (text) => text.toLowerCase()),
    '.upperAscii(string): string': changeCase(/[a-z]+/g, (text) => text.toUpperCase()),
    '.replace(string, string, string): string': (text: string, old: string, to: string) => replace(text, old, to, -1),
    '.replace(string, string, string, int): string': replace,
    '.split(string, string): list<string>': (text: string, separator: string) => split(text, separator, -1),
    '.split(string, string, int): list<string>': split,
    '.substring(string, int): string': (text: string, start: Int) => substring(text, start),
    '.substring(string, int, int): string': substring,
    '.trim(string): string': trim,
    '.join(list<string>): string': (list: List) => join(list, ''),
    '.join(list<string>, string): string': join,
    'strings.quote(string): string': quote,
  };
}
