import { isIP } from 'node:net';
import { succeeds } from './absorb.ts';
import { atCompileTime, charge } from './cost.ts';
import { fail } from './errors.ts';
import type { Library } from './library.ts';

interface Address {
  readonly canonical: string;
  readonly width: 32 | 128;
  readonly bits: bigint;
}

interface Prefix {
  readonly canonical: string;
  readonly address: Address;
  readonly length: number;
}

/** The URL parser writes an IPv6 address in the form of RFC 5952. */
function shortened(address: string): string {
  charge(20);
  return new URL(`http://[${address}]`).hostname.slice(1, -1);
}

function fromBits(bits: bigint, width: Address['width']): Address {
  const hex = bits.toString(16).padStart(width / 4, '0');
  const canonical = width === 32 ? Buffer.from(hex, 'hex').join('.') : shortened(hex.replace(/.{4}(?!$)/g, '$&:'));
  return { canonical, width, bits };
}

function ip(text: string): Address {
  charge(5);
  const family = text.length > 45 ? 0 : isIP(text);
  const invalid = (cause: string): never => fail(`IP address ${JSON.stringify(text.slice(0, 64))} ${cause}`);
  if (family === 0) invalid('is not valid');
  if (text.includes('%')) invalid('has a zone, which is not allowed');
  if (family === 4) {
    return { canonical: text, width: 32, bits: text.split('.').reduce((bits, part) => bits * 256n + BigInt(part), 0n) };
  }

  const canonical = shortened(text);
  const [head = '', tail = ''] = canonical.split('::').map((half) =>
    half
      .split(':')
      .map((group) => group.padStart(4, '0'))
      .join(''),
  );
  const bits = BigInt(`0x${head}${tail.padStart(32 - head.length, '0')}`);
  return bits >> 32n === 0xffffn ? invalid('is IPv4-mapped, which is not allowed') : { canonical, width: 128, bits };
}

function prefix(address: Address, length: number): Prefix {
  return { canonical: `${address.canonical}/${length}`, address, length };
}

function cidr(text: string): Prefix {
  const invalid = (): never => fail(`network address ${JSON.stringify(text.slice(0, 64))} is not valid`);
  const [, written = '', length] = /^([^/]{1,45})\/(0|[1-9]\d{0,2})$/.exec(text) ?? invalid();
  const address = ip(written);
  return Number(length) > address.width ? invalid() : prefix(address, Number(length));
}

function network({ bits, width }: Address, length: number): bigint {
  const shift = BigInt(width - length);
  return (bits >> shift) << shift;
}

function containsIp({ address, length }: Prefix, other: Address): boolean {
  return address.width === other.width && network(address, length) === network(other, length);
}

function containsCidr(outer: Prefix, inner: Prefix): boolean {
  return outer.length <= inner.length && containsIp(outer, inner.address);
}

function within(...ranges: string[]): (address: Address) => boolean {
  const prefixes = atCompileTime(Infinity, () => ranges.map(cidr));
  return (address) => prefixes.some((range) => containsIp(range, address));
}

export function networkLibrary(): Library {
  const isLoopback = within('127.0.0.0/8', '::1/128');
  const isLinkLocal = within('169.254.0.0/16', 'fe80::/10');
  const isMulticastOrBroadcast = within('224.0.0.0/4', '255.255.255.255/32', 'ff00::/8');
  return {
    'ip(string): ip': ip,
    'isIP(string): bool': (text: string) => succeeds(() => ip(text)),
    'ip.isCanonical(string): bool': (text: string) => ip(text).canonical === text,
    'string(ip): string': ({ canonical }: Address) => canonical,
    '.family(ip): int': ({ width }: Address) => (width === 32 ? 4 : 6),
    '.isUnspecified(ip): bool': ({ bits }: Address) => bits === 0n,
    '.isLoopback(ip): bool': isLoopback,
    '.isLinkLocalUnicast(ip): bool': isLinkLocal,
    '.isLinkLocalMulticast(ip): bool': ({ bits, width }: Address) =>
      width === 32 ? bits >> 8n === 0xe00000n : ((bits >> 112n) & 0xff0fn) === 0xff02n,
    '.isGlobalUnicast(ip): bool': (address: Address) =>
      address.bits !== 0n && ![isLoopback, isLinkLocal, isMulticastOrBroadcast].some((test) => test(address)),
    'cidr(string): cidr': cidr,
    'isCIDR(string): bool': (text: string) => succeeds(() => cidr(text)),
    'string(cidr): string': ({ canonical }: Prefix) => canonical,
    '.containsIP(cidr, ip): bool': containsIp,
    '.containsIP(cidr, string): bool': (outer: Prefix, text: string) => containsIp(outer, ip(text)),
    '.containsCIDR(cidr, cidr): bool': containsCidr,
    '.containsCIDR(cidr, string): bool': (outer: Prefix, text: string) => containsCidr(outer, cidr(text)),
    '.ip(cidr): ip': ({ address }: Prefix) => address,
    '.prefixLength(cidr): int': ({ length }: Prefix) => length,
    '.masked(cidr): cidr': ({ address, length }: Prefix) =>
      prefix(fromBits(network(address, length), address.width), length),
  };
}
