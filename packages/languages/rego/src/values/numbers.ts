// A number is a `number` if that holds it exactly, where 0.1 means the decimal 0.1. Any other is a `bigint` if it is
// whole, and else a `Decimal`.
import { charge } from '../budget.ts';
import { EvaluationError } from '../errors.ts';
import { Decimal, type Numeric, type Scaled } from './value.ts';

/** How many digits a number may have, and how far its exponent may reach. */
export const MAX_DIGITS = 1000;
const TOO_LARGE = 10n ** BigInt(2 * MAX_DIGITS);
const MAX_SAFE = BigInt(Number.MAX_SAFE_INTEGER);

/** The denominator is positive. */
export type Fraction = readonly [numerator: bigint, denominator: bigint];

export function numberTooLarge(): never {
  throw new EvaluationError('limit', `a number has more than ${2 * MAX_DIGITS} digits`);
}

export function magnitude(integer: bigint): bigint {
  return integer < 0n ? -integer : integer;
}

/** Pays for computing with an integer, whose cost grows with its length. */
export function chargeInteger(integer: bigint): void {
  charge(BigInt.asIntN(128, integer) === integer ? 4 : integer.toString(16).length);
}

export function fromInteger(integer: bigint): number | bigint {
  if (magnitude(integer) <= MAX_SAFE) return Number(integer);
  if (magnitude(integer) >= TOO_LARGE) numberTooLarge();
  chargeInteger(integer);
  return integer;
}

export function fromScaled([coefficient, exponent]: Scaled): Numeric {
  if (coefficient === 0n) return 0;
  const digits = String(coefficient);
  charge(10 + digits.length);
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  const shift = exponent + digits.length - end;
  if (Math.abs(shift) > 2 * MAX_DIGITS) numberTooLarge();
  const significant = BigInt(digits.slice(0, end));
  if (shift >= 0) return fromInteger(significant * 10n ** BigInt(shift));
  const nearest = Number(`${significant}e${shift}`);
  const held = parseScaled(String(nearest));
  return held?.[0] === significant && held[1] === shift ? nearest : new Decimal([significant, shift], nearest);
}

/** Reads decimal notation, with an optional sign, point and exponent. Undefined for other text, and past the limits. */
export function parseScaled(text: string): Scaled | undefined {
  const parts = text.length > MAX_DIGITS ? null : /^([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([-+]?\d+))?$/.exec(text);
  if (!parts) return undefined;
  const [, sign = '', whole = '', fraction = '', exponent = '0'] = parts;
  if (Math.abs(Number(exponent)) > MAX_DIGITS) return undefined;
  return [BigInt(sign + whole + fraction), Number(exponent) - fraction.length];
}

export function parseNumber(text: string): Numeric | undefined {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  const scaled = parseScaled(text);
  return scaled && fromScaled(scaled);
}

export function toScaled(number: Numeric): Scaled {
  if (typeof number === 'object') return number.scaled;
  if (typeof number === 'bigint' || Number.isSafeInteger(number)) return [BigInt(number), 0];
  return parseScaled(String(number)) ?? numberTooLarge();
}

export function toFraction(number: Numeric): Fraction {
  const [coefficient, exponent] = toScaled(number);
  chargeInteger(coefficient);
  if (exponent === 0) return [coefficient, 1n];
  charge(10 + Math.abs(exponent));
  const power = 10n ** BigInt(Math.abs(exponent));
  return exponent > 0 ? [coefficient * power, 1n] : [coefficient, power];
}

export function isWhole(number: Numeric): number is number | bigint {
  return typeof number === 'bigint' || Number.isInteger(number);
}

/** Drops the fraction. */
export function toInteger(number: Numeric): bigint {
  const [numerator, denominator] = toFraction(number);
  return numerator / denominator;
}

export function toDouble(number: Numeric): number {
  return typeof number === 'object' ? number.nearest : Number(number);
}

export function compareNumbers(a: Numeric, b: Numeric): number {
  const x = toDouble(a);
  const y = toDouble(b);
  if (x !== y) return x < y ? -1 : 1;
  if (typeof a === 'number' && typeof b === 'number') return 0;
  const [p, q] = toFraction(a);
  const [r, s] = toFraction(b);
  return Math.sign(Number(p * s - r * q));
}

export function numberText(number: Numeric): string {
  if (typeof number === 'number' && Math.abs(number) < 1e21) return String(number);
  if (isWhole(number)) return String(toInteger(number));
  const [coefficient, exponent] = toScaled(number);
  const digits = String(magnitude(coefficient)).padStart(1 - exponent, '0');
  return `${coefficient < 0n ? '-' : ''}${digits.slice(0, exponent)}.${digits.slice(exponent)}`;
}
