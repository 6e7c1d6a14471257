// Values as OPA prints them in messages.
import { charge, chargeText } from '../budget.ts';
import { lookup } from './access.ts';
import { sortedKeysOf } from './compare.ts';
import { numberText } from './numbers.ts';
import { isArray, isNumber, isSet, type Value } from './value.ts';

const ESCAPES = new Map(
  Array.from('"\\\x07\b\f\n\r\t\v', (character, at) => [character, `\\${'"\\abfnrtv'[at] ?? ''}`]),
);

export function escapeCharacter(character: string): string {
  charge(6);
  const code = character.codePointAt(0) ?? 0;
  const hex = (value: number, width: number): string => value.toString(16).padStart(width, '0');
  // See `bytes.ts` for the surrogates that stand for bytes.
  if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) return ESCAPES.get(character) ?? `\\x${hex(code & 0xff, 2)}`;
  return code < 0x10000 ? `\\u${hex(code, 4)}` : `\\U${hex(code, 8)}`;
}

/** A string in quotes, as Go writes it. */
export function quoted(text: string): string {
  chargeText(text.length);
  if (!/[^ !#-[\]-~]/.test(text)) return `"${text}"`;
  charge(text.length);
  return `"${text.replace(/["\\]|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, escapeCharacter)}"`;
}

/** Joins strings, and pays for the result before it is built. */
export function joined(parts: readonly string[], separator: string): string {
  let length = 0;
  for (const part of parts) length += part.length + separator.length + 4;
  chargeText(length);
  return parts.join(separator);
}

/** A value as it is written in Rego, with keys and members sorted. */
export function valueText(value: Value): string {
  if (typeof value === 'string') return quoted(value);
  charge(4);
  if (value === null || typeof value === 'boolean') return String(value);
  if (isNumber(value)) return numberText(value);
  if (isArray(value)) return `[${joined(value.map(valueText), ', ')}]`;
  if (isSet(value)) return value.members.length === 0 ? 'set()' : `{${joined(value.sorted().map(valueText), ', ')}}`;
  const entries = sortedKeysOf(value).map((key) => `${valueText(key)}: ${valueText(lookup(value, key) as Value)}`);
  return `{${joined(entries, ', ')}}`;
}

/** As `valueText`, except that a string by itself has no quotes. */
export function displayText(value: Value): string {
  return typeof value === 'string' ? value : valueText(value);
}
