import { GuestError } from './guest-error.ts';

/** `\0asm`, and version 1. A component has another version. */
const HEADER = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const TABLE_SECTION = 4;
const MEMORY_SECTION = 5;
const HAS_MAXIMUM = 1;
const PAGES_PER_MIB = 16;
/** `funcref` and `externref`. */
const ENTRY_TYPES = [0x70, 0x6f];
/** In all of its tables. A large Go program has some tens of thousands. */
const MAX_TABLE_ENTRIES = 200_000;

type ReadNumber = () => number;

/**
 * The same module with a maximum on its memory and its tables. Compilers declare none, and a host has no other way to
 * set one on what the module itself defines.
 */
export function limitMemory(bytes: Uint8Array, maxMib: number): Uint8Array {
  if (HEADER.some((byte, index) => bytes[index] !== byte)) {
    throw new GuestError('invalid', 'it does not begin as a WebAssembly core module does');
  }
  let at = HEADER.length;
  const read: ReadNumber = () => {
    for (let value = 0, scale = 1; scale < 2 ** 35; scale *= 128) {
      const byte = bytes[at++];
      if (byte === undefined) break;
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw new GuestError('invalid', 'it is not valid WebAssembly: it is cut short or damaged');
  };

  const parts = [bytes.subarray(0, at)];
  while (at < bytes.length) {
    const start = at;
    const section = read();
    const size = read();
    const end = at + size;
    if (section === TABLE_SECTION || section === MEMORY_SECTION) {
      const body = section === TABLE_SECTION ? limitedTables(read) : limitedMemory(read, maxMib);
      parts.push(Uint8Array.from([section, ...encodeNumber(body.length), ...body]));
    } else parts.push(bytes.subarray(start, end));
    at = end;
  }
  return Buffer.concat(parts);
}

function limitedMemory(read: ReadNumber, maxMib: number): number[] {
  const count = read();
  if (count > 1) throw new GuestError('invalid', 'it must have only one memory');
  return count === 0 ? [0] : [1, ...limits(read, maxMib * PAGES_PER_MIB, `${maxMib} MiB of memory`)];
}

function limitedTables(read: ReadNumber): number[] {
  const count = read();
  const body = encodeNumber(count);
  for (let index = 0; index < count; index++) {
    const type = read();
    if (!ENTRY_TYPES.includes(type)) throw new GuestError('invalid', 'it has a table of an unsupported type');
    const share = Math.floor(MAX_TABLE_ENTRIES / count);
    body.push(type, ...limits(read, share, `${share} table entries`));
  }
  return body;
}

function limits(read: ReadNumber, limit: number, inWords: string): number[] {
  const flags = read();
  if (flags > HAS_MAXIMUM) throw new GuestError('invalid', 'its memory and tables must be 32-bit, and not shared');
  const initial = read();
  if (initial > limit) throw new GuestError('invalid', `it starts with more than the ${inWords} allowed`);
  const maximum = flags === HAS_MAXIMUM ? Math.min(read(), limit) : limit;
  return [HAS_MAXIMUM, ...encodeNumber(initial), ...encodeNumber(maximum)];
}

/** Unsigned LEB128. */
function encodeNumber(value: number): number[] {
  return value < 128 ? [value] : [(value & 127) | 128, ...encodeNumber(value >>> 7)];
}
