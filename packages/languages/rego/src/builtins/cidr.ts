import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { charge } from '../budget.ts';
import { RegoSet } from '../values/collections.ts';
import { entriesOf } from '../values/entries.ts';
import { isArray, type Value } from '../values/value.ts';
import { builtin, listOf, validity, type Library, type Parameter } from './builtin.ts';

/** The addresses from `first` to `last`. One address is a range too. */
interface Range {
  readonly width: 32 | 128;
  readonly first: bigint;
  readonly last: bigint;
}

function rangeOf(width: Range['width'], address: bigint, length: number): Range {
  const hosts = (1n << BigInt(width - length)) - 1n;
  // Go takes an IPv4 address that is mapped into IPv6 for the IPv4 address.
  if (width === 128 && length >= 96 && address >> 32n === 0xffffn)
    return rangeOf(32, address & 0xffffffffn, length - 96);
  return { width, first: address & ~hosts, last: address | hosts };
}

const addressOrNetwork: Parameter<Range> = (value) => {
  charge(80);
  const [, address = '', length] =
    (typeof value === 'string' && /^([\da-f.:]{2,45})(?:\/(\d{1,3}))?$/i.exec(value)) || [];
  if (isIP(address) === 0 || !ipaddr.isValid(address)) return undefined;
  // ipaddr.js would read `::1.2.3.4` as `::ffff:1.2.3.4`.
  const bytes = Buffer.from(ipaddr.parse(address.replace(/^::(?=\d+\.)/, '0::')).toByteArray());
  const width = bytes.length === 4 ? 32 : 128;
  return Number(length) > width
    ? undefined
    : rangeOf(width, BigInt(`0x${bytes.toString('hex')}`), Number(length ?? width));
};

const network: Parameter<Range> = (value) =>
  typeof value === 'string' && value.includes('/') ? addressOrNetwork(value) : undefined;

function addressText(width: number, address: bigint): string {
  charge(80);
  return ipaddr.fromByteArray([...Buffer.from(address.toString(16).padStart(width / 4, '0'), 'hex')]).toString();
}

function contains(outer: Range, inner: Range): boolean {
  return outer.width === inner.width && outer.first <= inner.first && inner.last <= outer.last;
}

/** The ranges in a string or a collection, each with the key that names it. An array stands for its first item. */
function keyed(parameter: Parameter<Range>): Parameter<(readonly [Value, Range])[]> {
  return (value) => {
    const entries = typeof value === 'string' ? [[value, value] as const] : entriesOf(value);
    const ranges = entries.map(([key, item]) => [key, parameter((isArray(item) ? item[0] : item) ?? null)] as const);
    return ranges.every((entry): entry is readonly [Value, Range] => entry[1] !== undefined) ? ranges : undefined;
  };
}

function expand({ width, first, last }: Range): RegoSet {
  const addresses = new RegoSet();
  for (let address = first; address <= last; address++) addresses.add(addressText(width, address));
  return addresses;
}

/** A bare IPv4 address stands for the network of its class. */
const classfulNetwork: Parameter<Range> = (value) => {
  const range = addressOrNetwork(value);
  if (!range || (value as string).includes('/')) return range;
  if (range.width === 128) return undefined;
  return rangeOf(32, range.first, range.first < 0x80000000n ? 8 : range.first < 0xc0000000n ? 16 : 24);
};

/** The fewest networks that cover the same addresses. An IPv6 network may cover all of IPv4, as mapped into it. */
function merge(given: readonly Range[]): RegoSet {
  const mapped: Range = { width: 128, first: 0xffff00000000n, last: 0xffffffffffffn };
  const ranges = given.some((range) => contains(range, mapped)) ? given.filter(({ width }) => width === 128) : given;
  const merged: Range[] = [];
  const size = ({ first, last }: Range): bigint => last - first + 1n;
  for (let range of ranges.toSorted(
    (a, b) => a.width - b.width || Number(a.first - b.first) || Number(b.last - a.last),
  )) {
    let before = merged.at(-1);
    if (before && contains(before, range)) continue;
    // Two halves of one network become that network, which may in turn be a half.
    while (
      before?.width === range.width &&
      size(before) === size(range) &&
      (before.first ^ range.first) === size(range)
    ) {
      range = { ...range, first: before.first };
      merged.pop();
      before = merged.at(-1);
    }
    merged.push(range);
  }
  return RegoSet.of(
    merged.map(
      (range) => `${addressText(range.width, range.first)}/${range.width + 1 - size(range).toString(2).length}`,
    ),
  );
}

export const cidr: Library = {
  'net.cidr_contains': builtin([network, addressOrNetwork], contains),
  'net.cidr_intersects': builtin([network, network], (a, b) => contains(a, b) || contains(b, a)),
  'net.cidr_is_valid': validity(network),
  'net.cidr_expand': builtin([network], expand),
  'net.cidr_merge': builtin([listOf(classfulNetwork)], merge),
  'net.cidr_contains_matches': builtin([keyed(network), keyed(addressOrNetwork)], (outers, inners) => {
    charge(outers.length * inners.length);
    const matches = new RegoSet();
    for (const [outerKey, outer] of outers) {
      for (const [innerKey, inner] of inners) if (contains(outer, inner)) matches.add([outerKey, innerKey]);
    }
    return matches;
  }),
};
