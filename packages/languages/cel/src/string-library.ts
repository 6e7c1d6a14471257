import { charge, chargeText } from './cost.ts';
import { fail } from './errors.ts';
import type { Library } from './library.ts';
import { NAMED_ESCAPES } from './literals.ts';
import type { Int, List } from './values.ts';

const SURROGATE = /[\ud800-\udfff]/;
const SPACE = /\p{White_Space}/u;

/** CEL counts code points. Text with no surrogates can be indexed as it is. */
function characters(text: string): string | string[] {
  charge(text.length / 100);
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

/** V8 searches forwards in linear time for up to 250 characters. For more, it can take the product of the lengths. */
function chargeSearch(text: string, part: string): void {
  charge(text.length * (0.05 + (part.length > 250 ? part.length / 300 : 0)));
}

function search(text: string, part: string, offset: Int, method: 'indexOf' | 'lastIndexOf'): Int {
  if (part === '') return offset;
  if (offset < 0) fail(`index out of range: ${offset}`);
  if (offset >= size(text)) return -1;
  chargeSearch(text, part);
  // Searching backwards has no linear bound.
  if (method === 'lastIndexOf') charge((text.length * part.length) / 300);
  const found = text[method](part, substring(text, 0, offset).length);
  return found < 0 ? -1 : size(text.slice(0, found));
}

/** As in Go, a negative limit is none, and the last part holds the rest. */
function split(text: string, separator: string, limit: Int): string[] {
  chargeText(1.5 * text.length);
  chargeSearch(text, separator);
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

function isSpaceAt(text: string, index: number): boolean {
  charge(0.1);
  return SPACE.test(text.charAt(index));
}

function trim(text: string): string {
  chargeText(text.length);
  let [start, end] = [0, text.length];
  while (start < end && isSpaceAt(text, start)) start++;
  while (start < end && isSpaceAt(text, end - 1)) end--;
  return text.slice(start, end);
}

/** Changes the case of the 26 ASCII letters from `first` on. `change` does the same to text that is all ASCII. */
function changeCase(first: 'a' | 'A', change: (text: string) => string): (text: string) => string {
  const low = first.charCodeAt(0);
  return (text) => {
    chargeText(text.length);
    if (!/[\u0080-\uffff]/.test(text)) return change(text);
    const bytes = Buffer.from(text, 'utf16le');
    for (let at = 0; at < bytes.length; at += 2) {
      const code = bytes.readUInt16LE(at);
      if (code >= low && code < low + 26) bytes[at] = code ^ 0x20;
    }
    return bytes.toString('utf16le');
  };
}

const ESCAPES = Object.entries({ '\\': '\\', '"': '"', ...NAMED_ESCAPES });

export function quote(text: string): string {
  chargeText(2 * text.length);
  let quoted = text;
  for (const [letter, character] of ESCAPES) {
    if (!quoted.includes(character)) continue;
    const parts = quoted.split(character);
    charge(parts.length / 2);
    quoted = parts.join(`\\${letter}`);
  }
  return `"${quoted}"`;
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
      if (part !== '') chargeSearch(text, part);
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
    '.lowerAscii(string): string': changeCase('A', (text) => text.toLowerCase()),
    '.upperAscii(string): string': changeCase('a', (text) => text.toUpperCase()),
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
