// OPA is more lenient than the specification: it takes a leading `v`, and leading zeros.
import { charge } from '../budget.ts';
import { compare } from '../values/compare.ts';
import { parseNumber } from '../values/numbers.ts';
import type { Value } from '../values/value.ts';
import { builtin, validity, type Library, type Parameter } from './builtin.ts';

const VERSION = /^v?(\d{1,19})\.(\d{1,19})\.(\d{1,19})(?:-([\dA-Za-z.-]*))?(?:\+([\dA-Za-z.-]*))?$/;

/** A list that sorts in Rego's own order as versions do, since that order puts numbers before strings. */
const sortKey: Parameter<Value> = (written) => {
  if (typeof written !== 'string') return undefined;
  charge(30 + 2 * written.length);
  const [, major, minor = '', patch = '', prerelease = '', build = ''] = VERSION.exec(written) ?? [];
  if (major === undefined || [prerelease, build].some((part) => /^\.|\.\.|\.$/.test(part))) return undefined;
  const identifier = (part: string): Value => (/^\d+$/.test(part) ? parseNumber(part) : undefined) ?? part;
  return [[major, minor, patch].map(identifier), prerelease === '', prerelease.split('.').map(identifier)];
};

export const semver: Library = {
  'semver.compare': builtin([sortKey, sortKey], (a, b) => Math.sign(compare(a, b))),
  'semver.is_valid': validity(sortKey),
};
