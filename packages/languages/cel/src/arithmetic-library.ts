import { fail } from './errors.ts';
import type { Library } from './library.ts';
import type { Int } from './values.ts';

/** Works in numbers where that is exact. Overflow is caught when the result is made an `int`. */
function exact(quick: (a: number, b: number) => number, wide: (a: bigint, b: bigint) => bigint) {
  return (a: Int, b: Int): Int => {
    const result = typeof a === 'number' && typeof b === 'number' ? quick(a, b) : NaN;
    return Number.isSafeInteger(result) ? result : wide(BigInt(a), BigInt(b));
  };
}

const divide = (a: bigint, b: bigint): bigint => (b === 0n ? fail('division by zero') : a / b);

function remainder(a: bigint, b: bigint): bigint {
  if (b === 0n) fail('modulus by zero');
  return a === -(2n ** 63n) && b === -1n ? fail('integer overflow') : a % b;
}

export function arithmeticLibrary(): Library {
  const operators: [string, (a: number, b: number) => number, (a: bigint, b: bigint) => bigint][] = [
    ['+', (a, b) => a + b, (a, b) => a + b],
    ['-', (a, b) => a - b, (a, b) => a - b],
    ['*', (a, b) => a * b, (a, b) => a * b],
  ];
  return {
    ...Object.fromEntries(
      operators.flatMap(([symbol, quick, wide]): [string, Library[string]][] => [
        [`${symbol}(int, int): int`, exact(quick, wide)],
        [`${symbol}(uint, uint): uint`, wide],
        [`${symbol}(double, double): double`, quick],
      ]),
    ),
    '/(int, int): int': exact((a, b) => (a - (a % b)) / b, divide),
    '/(uint, uint): uint': divide,
    '/(double, double): double': (a: number, b: number) => a / b,
    '%(int, int): int': exact((a, b) => a % b, remainder),
    '%(uint, uint): uint': remainder,
    '-(int): int': (a: Int) => -a,
    '-(double): double': (a: number) => -a,
  };
}
