const QUANTITY = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;
const BINARY_SUFFIXES = 'KMGTPE';
const DECIMAL_EXPONENTS: Readonly<Record<string, number>> = {
  n: -9,
  u: -6,
  m: -3,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};

/** Nearly every quantity has one of these forms, which need no powers or rounding. */
const USUAL = /^(\d{1,9})(m|[KMG]i|)$/;
const BILLIONTHS: Readonly<Record<string, bigint>> = {
  m: 10n ** 6n,
  '': 10n ** 9n,
  Ki: (10n ** 9n) << 10n,
  Mi: (10n ** 9n) << 20n,
  Gi: (10n ** 9n) << 30n,
};

/** Far past any real quantity, and small enough that the arithmetic is instant. */
const MAX_LENGTH = 256;
const MAX_EXPONENT = 1024;

/** Kubernetes caps a quantity with a binary suffix at the largest 64-bit integer. */
const MAX_BINARY = (2n ** 63n - 1n) * 10n ** 9n;

/**
 * A quantity's exact value in billionths, rounded away from zero as Kubernetes does. Undefined for what is no quantity.
 * A bare number counts, as it does in a manifest.
 */
export function parseQuantity(quantity: unknown): bigint | undefined {
  const isNumber = typeof quantity === 'number' || typeof quantity === 'bigint';
  const text = isNumber ? String(quantity) : quantity;
  const usual = typeof text === 'string' ? USUAL.exec(text) : null;
  if (usual) return BigInt(Number(usual[1])) * (BILLIONTHS[usual[2] ?? ''] ?? 0n);
  const parts = typeof text === 'string' && text.length <= MAX_LENGTH ? QUANTITY.exec(text) : null;
  if (!parts) return undefined;
  const [, sign, whole = '', fraction = '', binary, decimal, exponent = '0'] = parts;
  const power = 9 - fraction.length + (DECIMAL_EXPONENTS[decimal ?? ''] ?? Number(exponent));
  if ((whole === '' && fraction === '') || power > MAX_EXPONENT) return undefined;

  let value = BigInt(whole + fraction);
  if (binary) value <<= BigInt(10 * (BINARY_SUFFIXES.indexOf(binary) + 1));
  const scale = 10n ** BigInt(Math.min(Math.abs(power), MAX_EXPONENT));
  value = power >= 0 ? value * scale : (value + scale - 1n) / scale;
  if (binary && value > MAX_BINARY) value = MAX_BINARY;
  return sign === '-' ? -value : value;
}

/** The same as asking `parseQuantity`, and quicker for the usual forms. */
export function isQuantity(quantity: unknown): boolean {
  return (typeof quantity === 'string' && USUAL.test(quantity)) || parseQuantity(quantity) !== undefined;
}

/** Negative, zero or positive as `a` is below, equal to or above `b`. NaN when either is no quantity. */
export function compareQuantities(a: unknown, b: unknown): number {
  const left = parseQuantity(a);
  const right = a === b ? left : parseQuantity(b);
  if (left === undefined || right === undefined) return NaN;
  return left < right ? -1 : left > right ? 1 : 0;
}
