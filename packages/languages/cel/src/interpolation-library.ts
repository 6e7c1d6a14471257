import { compareText } from './compare.ts';
import { bytesText, doubleText } from './conversion-library.ts';
import { charge, chargeText } from './cost.ts';
import { fail } from './errors.ts';
import type { Library } from './library.ts';
import { quote } from './string-library.ts';
import { durationText, timestampText, type Timestamp } from './time-library.ts';
import { entriesOf, isList, kindOf, numberOf, typeName } from './values.ts';
import type { Box, Int, List, MapValue, Value } from './values.ts';

const CLAUSE = /%(?:%|(?:\.(\d*))?([^]?))/g;
const SUPERSCRIPTS = '⁰¹²³⁴⁵⁶⁷⁸⁹';

function unsuitable(clause: string, value: Value): never {
  return fail(`error during formatting: %${clause} cannot be used on ${typeName(kindOf(value))}`);
}

/** `%s`. */
function plainText(value: Value): string {
  charge(1);
  if (isList(value)) return `[${value.map(literalText).join(', ')}]`;
  const kind = kindOf(value);
  if (kind === 'double') return doubleText(Number(numberOf(value)));
  if (typeof value !== 'object' || value === null) return String(value);
  const { content } = value as Box;
  switch (kind) {
    case 'map': {
      const pairs = entriesOf(value as MapValue).map((pair) => pair.map(literalText));
      pairs.sort(([a = ''], [b = '']) => compareText(a, b));
      return `{${pairs.map((pair) => pair.join(':')).join(', ')}}`;
    }
    case 'uint':
    case 'type':
      return String(content);
    case 'bytes':
      return bytesText(content as string);
    case 'duration':
      return durationText(content as bigint);
    case 'timestamp':
      return timestampText(content as Timestamp);
    default:
      return unsuitable('s', value);
  }
}

/** A value inside a list or a map is written as its literal would be. */
function literalText(value: Value): string {
  const kind = kindOf(value);
  if (kind === 'double') {
    const number = Number(numberOf(value));
    return Number.isFinite(number) ? fixed(number, 6, false) : quote(doubleText(number));
  }
  const text = plainText(value);
  chargeText(text.length);
  if (kind === 'timestamp' || kind === 'duration') return `${kind}("${text}")`;
  if (kind !== 'string' && kind !== 'bytes') return text;
  const hex = (control: string): string => {
    charge(3);
    return `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`;
  };
  return (kind === 'bytes' ? 'b' : '') + quote(text).replace(/[^ -~\u0080-\uffff]/g, hex);
}

function fixed(number: number, precision: number, useGrouping: boolean): string {
  const size = Math.abs(number);
  charge(20 + precision + Math.log10(size + 1));
  const digits = Math.min(precision, 100);
  const exact = size < 1e21 ? size.toFixed(Math.min(digits + 30, 100)) : `${BigInt(size)}.`;
  const [whole = '', fraction = ''] = exact.split('.');
  // `toFixed` rounds a tie up, and Go rounds it to even.
  const scaled = BigInt(whole + fraction.slice(0, digits).padEnd(digits, '0'));
  const rest = fraction.slice(digits);
  const roundsUp = /^50*$/.test(rest) ? scaled % 2n === 1n : rest >= '5';
  const text = String(roundsUp ? scaled + 1n : scaled).padStart(digits + 1, '0');
  const integer = text.slice(0, text.length - digits);
  const grouped = useGrouping ? integer.replace(/\B(?=(?:\d{3})+$)/g, ',') : integer;
  return (number < 0 ? '-' : '') + grouped + (digits > 0 ? `.${text.slice(-digits)}` : '');
}

/** `%f` and `%e`, which Kubernetes typesets for American English. */
function floatText(clause: string, value: Value, precision: number): string {
  const isNamed = value === 'NaN' || value === 'Infinity' || value === '-Infinity';
  if (!isNamed && kindOf(value) !== 'double') unsuitable(clause, value);
  const number = Number(numberOf(value) ?? value);
  if (!Number.isFinite(number)) return String(number).replace('Infinity', '∞');
  if (clause === 'f') return fixed(number, precision, true);
  const [mantissa = '', exponent = ''] = number.toExponential(6).split('e');
  const raised = exponent
    .slice(1)
    .padStart(2, '0')
    .replace(/\d/g, (digit) => SUPERSCRIPTS.charAt(Number(digit)));
  charge(precision);
  return `${mantissa}×10${exponent.startsWith('-') ? '⁻' : ''}${raised}`.padStart(precision);
}

function integerText(clause: string, value: Value): string {
  const kind = kindOf(value);
  const radix = { b: 2, o: 8, d: 10 }[clause] ?? 16;
  if (kind === 'int' || kind === 'uint') return (numberOf(value) as Int).toString(radix);
  if (radix === 2 && kind === 'bool') return value ? '1' : '0';
  if (radix === 16 && typeof value === 'string') return Buffer.from(value).toString('hex');
  if (radix === 16 && kind === 'bytes') return Buffer.from((value as Box<string>).content, 'latin1').toString('hex');
  return unsuitable(clause, value);
}

/** Calls `write` for each clause of a format string, and puts what it returns in the clause's place. */
function fill(
  template: string,
  count: number,
  write: (clause: string, index: number, precision: number) => string,
): string {
  let index = 0;
  return template.replace(CLAUSE, (_, precision: string | undefined, clause: string | undefined) => {
    if (clause === undefined) return '%';
    if (index >= count) fail(`index ${index} out of range`);
    if (precision === '' || !/^[sdfebxXo]$/.test(clause)) {
      fail(`could not parse formatting clause: unrecognized formatting clause "${clause}"`);
    }
    return write(clause, index++, Number(precision ?? 6));
  });
}

/** Throws when a format string is malformed, or has more clauses than arguments. */
export function checkClauses(template: string, count: number): void {
  fill(template, count, () => '');
}

function format(template: string, args: List): string {
  charge(template.length);
  return fill(template, args.length, (clause, index, precision) => {
    const value = args[index] ?? null;
    let text;
    if (clause === 's') text = plainText(value);
    else text = clause === 'f' || clause === 'e' ? floatText(clause, value, precision) : integerText(clause, value);
    chargeText(text.length);
    return clause === 'X' ? text.toUpperCase() : text;
  });
}

export function interpolationLibrary(): Library {
  return { '.format(string, list<dyn>): string': format };
}
