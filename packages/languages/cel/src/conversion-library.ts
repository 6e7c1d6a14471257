import { isUtf8 } from 'node:buffer';
import { chargeText } from './cost.ts';
import { fail } from './errors.ts';
import type { Library } from './library.ts';
import { toBytes } from './literals.ts';
import { kindOf, MAX_INT, MAX_UINT, MIN_INT, Struct, typeName, type Int, type Value } from './values.ts';

const DOUBLE = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const same = <T>(value: T): T => value;

function cannotConvert(to: string): never {
  return fail(`type conversion error from 'string' to '${to}'`);
}

function parseInteger(text: string, to: 'int' | 'uint'): bigint {
  chargeText(text.length);
  const [, sign, digits] = /^([+-]?)(\d{1,20})$/.exec(text.replace(/^([+-]?)0+(?=\d)/, '$1')) ?? [];
  if (digits === undefined || (sign && to === 'uint')) cannotConvert(to);
  const value = sign === '-' ? -BigInt(digits) : BigInt(digits);
  return value < MIN_INT || value > (to === 'int' ? MAX_INT : MAX_UINT) ? cannotConvert(to) : value;
}

function parseDouble(text: string): number {
  chargeText(text.length);
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (/^nan$/i.test(text)) return NaN;
  return DOUBLE.test(text) && Number.isFinite(Number(text)) ? Number(text) : cannotConvert('double');
}

function parseBool(text: string): boolean {
  if (/^(?:1|t|T|true|TRUE|True)$/.test(text)) return true;
  return /^(?:0|f|F|false|FALSE|False)$/.test(text) ? false : cannotConvert('bool');
}

/** As Go's `%g` writes it. */
export function doubleText(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'NaN' : value > 0 ? '+Inf' : '-Inf';
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  const size = Math.abs(value);
  return size >= 1e-4 && size < 1e6 ? String(value) : value.toExponential().replace(/(?<=e[+-])(?=\d$)/, '0');
}

export function bytesText(content: string): string {
  chargeText(content.length);
  const bytes = Buffer.from(content, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : fail('invalid UTF-8 in bytes, cannot convert to string');
}

export function conversionLibrary(): Library {
  return {
    'dyn(A): dyn': same,
    'type(A): type': (value: Value) => (value instanceof Struct ? value.typeName : typeName(kindOf(value))),
    'string(string): string': same,
    'string(int): string': String,
    'string(uint): string': String,
    'string(bool): string': String,
    'string(double): string': doubleText,
    'string(bytes): string': bytesText,
    'int(int): int': same,
    'int(uint): int': same,
    'int(string): int': (text: string) => parseInteger(text, 'int'),
    'int(double): int': (value: number) =>
      Math.abs(value) < 2 ** 63 ? BigInt(Math.trunc(value)) : fail('integer overflow'),
    'uint(uint): uint': same,
    'uint(int): uint': BigInt,
    'uint(string): uint': (text: string) => parseInteger(text, 'uint'),
    'uint(double): uint': (value: number) =>
      value >= 0 && value < 2 ** 64 ? BigInt(Math.trunc(value)) : fail('unsigned integer overflow'),
    'double(double): double': same,
    'double(int): double': (value: Int) => Number(value),
    'double(uint): double': Number,
    'double(string): double': parseDouble,
    'bool(bool): bool': same,
    'bool(string): bool': parseBool,
    'bytes(bytes): bytes': same,
    'bytes(string): bytes': (text: string) => {
      chargeText(text.length);
      return toBytes(text);
    },
    'timestamp(timestamp): timestamp': same,
    'duration(duration): duration': same,
  };
}
