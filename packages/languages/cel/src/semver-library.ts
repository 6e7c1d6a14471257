import { succeeds } from './absorb.ts';
import { order } from './compare.ts';
import { charge } from './cost.ts';
import { fail } from './errors.ts';
import { comparisons, type Library } from './library.ts';
import { MAX_UINT } from './values.ts';

interface Version {
  /** The text without its build metadata, which no comparison looks at. */
  readonly canonical: string;
  readonly numbers: readonly bigint[];
  readonly prerelease: readonly (bigint | string)[];
}

const VERSION = /^((\d+\.\d+\.\d+)(?:-([^+]*))?)(?:\+(.*))?$/;

/** Drops a leading `v` and leading zeros, and fills in a missing minor or patch number. */
function normalized(text: string): string {
  const [major = '', ...rest] = text.replace(/^v/, '').split('.');
  const parts = [major, ...rest.slice(0, 1), ...(rest.length > 1 ? [rest.slice(1).join('.')] : [])];
  return [...parts.map((part) => part.replace(/^0+(?=\d)/, '')), '0', '0'].slice(0, 3).join('.');
}

function semver(written: string, normalize = false): Version {
  charge(written.length / 2);
  const invalid = (): never => fail('the string is not a semantic version, such as 1.2.3');
  const identifier = (part: string): string => (/^[\dA-Za-z-]+$/.test(part) ? part : invalid());
  const number = (part: string): bigint =>
    /^(?:0|[1-9]\d{0,19})$/.test(part) && BigInt(part) <= MAX_UINT ? BigInt(part) : invalid();

  const [, canonical = '', core = '', prerelease, build] =
    VERSION.exec(normalize ? normalized(written) : written) ?? invalid();
  build?.split('.').forEach(identifier);
  return {
    canonical,
    numbers: core.split('.').map(number),
    prerelease: prerelease?.split('.').map((part) => (/^\d+$/.test(part) ? number(part) : identifier(part))) ?? [],
  };
}

function compareParts(a: Version['prerelease'], b: Version['prerelease']): number {
  for (const [index, x] of a.entries()) {
    const y = b[index];
    if (y === undefined) return 1;
    if (typeof x !== typeof y) return typeof x === 'bigint' ? -1 : 1;
    if (x !== y) return order(x, y);
  }
  return order(a.length, b.length);
}

function compareVersions(a: Version, b: Version): number {
  charge(a.canonical.length / 10);
  const isRelease = ({ prerelease }: Version): number => Number(prerelease.length === 0);
  return compareParts(a.numbers, b.numbers) || isRelease(a) - isRelease(b) || compareParts(a.prerelease, b.prerelease);
}

export function semverLibrary(): Library {
  return {
    'semver(string): semver': (text: string) => semver(text),
    'semver(string, bool): semver': semver,
    'isSemver(string): bool': (text: string) => succeeds(() => semver(text)),
    'isSemver(string, bool): bool': (text: string, normalize: boolean) => succeeds(() => semver(text, normalize)),
    '.major(semver): int': ({ numbers }: Version) => numbers[0],
    '.minor(semver): int': ({ numbers }: Version) => numbers[1],
    '.patch(semver): int': ({ numbers }: Version) => numbers[2],
    ...comparisons('semver', compareVersions),
  };
}
