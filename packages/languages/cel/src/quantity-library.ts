import { parseQuantity } from '@kube-usher/kubernetes';
import { succeeds } from './absorb.ts';
import { order } from './compare.ts';
import { charge } from './cost.ts';
import { fail } from './errors.ts';
import { comparisons, type Library } from './library.ts';
import { MAX_INT, MIN_INT, type Int } from './values.ts';

interface Quantity {
  /** In billionths. */
  readonly canonical: bigint;
  /** Kubernetes goes by how a quantity is stored, not by its value: `1000m`, `1.0` and `1.5Gi` are not integers. */
  readonly isWhole: boolean;
}

const BILLION = 1_000_000_000n;
const HUGE = 10n ** 40n;
const PARTS = /^[+-]?0*(\d*)(?:\.(\d*))?(?:([KMGTPE])i|[eE]([+-]?\d+)|(.?))$/;
const PREFIXES = 'num_kMGTPE';

/** Whether Kubernetes would store the text as a 64-bit integer times a power of ten that is not negative. */
function isWhole(text: string): boolean {
  const [, whole = '', fraction = '', binary, exponent, prefix = ''] = PARTS.exec(text) ?? [];
  const digits = Math.max(whole.length, 1) + fraction.length;
  if (binary) return fraction === '' && digits + 3 * ('KMGTPE'.indexOf(binary) + 1) < 15;
  return digits <= 18 && Number(exponent ?? 3 * (PREFIXES.indexOf(prefix || '_') - 3)) >= fraction.length;
}

/** Arithmetic on a quantity such as `1e999` takes microseconds. */
function chargeIfHuge(billionths: bigint): void {
  if (billionths > HUGE || billionths < -HUGE) charge(100);
}

function quantity(text: string): Quantity {
  charge(3 + text.length / 2);
  const canonical =
    // Go reads a sign, a point or a suffix with no digit before it as zero.
    parseQuantity(text.replace(/^(?!$)[+-]?(?![\d+-]|\.\d)/, '0')) ??
    fail("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'");
  chargeIfHuge(canonical);
  return { canonical, isWhole: isWhole(text) };
}

function isInteger({ canonical, isWhole: whole }: Quantity): boolean {
  return whole && canonical / BILLION <= MAX_INT && canonical / BILLION >= MIN_INT;
}

function adding(sign: bigint): (a: Quantity, b: Quantity | Int) => Quantity {
  return (a, b) => {
    const other = typeof b === 'object' ? b : { canonical: BigInt(b) * BILLION, isWhole: true };
    const terms = [a, other].filter((term) => term.canonical !== 0n);
    return { canonical: a.canonical + sign * other.canonical, isWhole: terms.every((term) => term.isWhole) };
  };
}

export function quantityLibrary(): Library {
  const sign = ({ canonical }: Quantity): number => order(canonical, 0n);
  return {
    'quantity(string): quantity': quantity,
    'isQuantity(string): bool': (text: string) => succeeds(() => quantity(text)),
    'sign(quantity): int': sign,
    '.sign(quantity): int': sign,
    '.isInteger(quantity): bool': isInteger,
    '.asInteger(quantity): int': (value: Quantity) =>
      isInteger(value) ? value.canonical / BILLION : fail('cannot convert value to integer'),
    '.asApproximateFloat(quantity): double': ({ canonical }: Quantity) => {
      chargeIfHuge(canonical);
      return Number(`${canonical}e-9`);
    },
    '.add(quantity, quantity): quantity': adding(1n),
    '.add(quantity, int): quantity': adding(1n),
    '.sub(quantity, quantity): quantity': adding(-1n),
    '.sub(quantity, int): quantity': adding(-1n),
    ...comparisons('quantity', (a: Quantity, b: Quantity) => order(a.canonical, b.canonical)),
  };
}
