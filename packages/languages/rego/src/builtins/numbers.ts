import { charge } from '../budget.ts';
import { isSafeInteger, subtract } from '../values/arithmetic.ts';
import { compareNumbers, fromInteger, magnitude, MAX_DIGITS, numberTooLarge } from '../values/numbers.ts';
import { parseNumber, toFraction, toInteger } from '../values/numbers.ts';
import { isNumber, type Numeric, type Value } from '../values/value.ts';
import { any, bigInteger, builtin, integer, number, type Implementation, type Library } from './builtin.ts';

function floorOf(numerator: bigint, denominator: bigint): bigint {
  return numerator / denominator - (numerator % denominator < 0n ? 1n : 0n);
}

function rounding(round: (numerator: bigint, denominator: bigint) => bigint): Implementation {
  return builtin([number], (value) => (isSafeInteger(value) ? value : fromInteger(round(...toFraction(value)))));
}

function range(from: bigint, to: bigint, step: bigint): Numeric[] | undefined {
  if (step <= 0n) return undefined;
  const length = Number(magnitude(to - from) / step) + 1;
  charge(2 * length);
  const signed = to < from ? -step : step;
  if ([from, to, to - from].every((bound) => isSafeInteger(Number(bound)))) {
    const [start, stride] = [Number(from), length > 1 ? Number(signed) : 0];
    const list = new Array<number>(length);
    for (let index = 0; index < length; index++) list[index] = start + index * stride;
    return list;
  }
  return Array.from({ length }, (_, index) => fromInteger(from + BigInt(index) * signed));
}

function toNumber(value: Value): Numeric | undefined {
  if (value === null || typeof value === 'boolean') return Number(value);
  if (typeof value !== 'string') return isNumber(value) ? value : undefined;
  charge(4);
  // Go refuses what a double cannot hold.
  return value.length > MAX_DIGITS || Math.abs(Number(value)) === Infinity
    ? undefined
    : parseNumber(value.replace(/(?<=\d)_(?=\d)/g, ''));
}

function bitwise(operation: (a: bigint, b: bigint) => bigint | undefined): Implementation {
  return builtin([bigInteger, bigInteger], (a, b) => {
    const result = operation(a, b);
    return result === undefined ? undefined : fromInteger(result);
  });
}

export const numbers: Library = {
  abs: builtin([number], (value) => (compareNumbers(value, 0) < 0 ? subtract(0, value) : value)),
  ceil: rounding((numerator, denominator) => -floorOf(-numerator, denominator)),
  floor: rounding(floorOf),
  round: rounding(
    (numerator, denominator) => (2n * numerator + (numerator < 0n ? -denominator : denominator)) / (2n * denominator),
  ),
  to_number: builtin([any], toNumber),
  format_int: builtin([number, integer], (value, base) =>
    [2, 8, 10, 16].includes(base) ? toInteger(value).toString(base) : undefined,
  ),
  'numbers.range': builtin([bigInteger, bigInteger], (from, to) => range(from, to, 1n)),
  'numbers.range_step': builtin([bigInteger, bigInteger, bigInteger], range),
  'bits.and': bitwise((a, b) => a & b),
  'bits.or': bitwise((a, b) => a | b),
  'bits.xor': bitwise((a, b) => a ^ b),
  'bits.negate': builtin([bigInteger], (value) => fromInteger(~value)),
  'bits.lsh': bitwise((a, b) => (b < 0n ? undefined : b > 8 * MAX_DIGITS ? numberTooLarge() : a << b)),
  'bits.rsh': bitwise((a, b) => (b < 0n ? undefined : a >> b)),
};
