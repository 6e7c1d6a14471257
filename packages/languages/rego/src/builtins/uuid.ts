import { charge } from '../budget.ts';
import { fromInteger } from '../values/numbers.ts';
import type { Value } from '../values/value.ts';
import { builtin, text, type Library } from './builtin.ts';

const DASHED = '[\\da-f]{8}(?:-[\\da-f]{4}){3}-[\\da-f]{12}';
const UUID = new RegExp(`^(?:(?:urn:uuid:)?(${DASHED})|.(${DASHED}).|([\\da-f]{32}))$`, 'i');
/** A UUID counts time in steps of 100 nanoseconds from 1582. This is 1970. */
const UNIX_EPOCH = 122_192_928_000_000_000n;

function parse(written: string): Value | undefined {
  charge(40);
  const hex = UUID.exec(written)?.slice(1).join('').replaceAll('-', '').toLowerCase();
  if (!hex) return undefined;
  const bytes = Buffer.from(hex, 'hex');
  const version = bytes.readUInt8(6) >> 4;
  const variant = ['Reserved', 'RFC4122', 'Microsoft'][Math.clz32(~bytes.readUInt8(8) << 24)] ?? 'Future';
  if (version !== 1 && version !== 2) return { version, variant };

  const ticks = BigInt(`0x${hex.slice(13, 16)}${hex.slice(8, 12)}${hex.slice(0, 8)}`);
  const [domain, node] = [bytes.readUInt8(9), bytes.readUInt8(10)];
  return {
    version,
    variant,
    time: fromInteger(BigInt.asIntN(64, (ticks - UNIX_EPOCH) * 100n)),
    nodeid: hex.slice(20).replace(/..(?!$)/g, '$&-'),
    macvariables: `${node & 2 ? 'local' : 'global'}:${node & 1 ? 'multicast' : 'unicast'}`,
    clocksequence: bytes.readUInt16BE(8) & 0x3fff,
    ...(version === 2 && {
      id: bytes.readUInt32BE(0),
      domain: ['Person', 'Group', 'Org'][domain] ?? `Domain${domain}`,
    }),
  };
}

export const uuid: Library = { 'uuid.parse': builtin([text], parse) };
