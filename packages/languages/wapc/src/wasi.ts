import { randomFillSync } from 'node:crypto';
import type { HostFunction, HostFunctions } from './webassembly.ts';

/** What a guest's system calls can reach. Both views throw when they would pass the end of its memory. */
export interface System {
  readonly bytes: (pointer: number, length: number) => Buffer;
  readonly view: () => DataView;
  readonly print: (text: Buffer | string) => void;
}

export class Exit extends Error {
  readonly code: number;

  constructor(code: number) {
    super(`exit code ${code}`);
    this.code = code;
  }
}

const ERRNO = { success: 0, badf: 8, inval: 28, nosys: 52 } as const;
const CHARACTER_DEVICE = 2;
const REAL_TIME = 0;
const CLOCKS = 4;
const PROGRAM_NAME = 'policy\0';

const SUBSCRIPTION_BYTES = 48;
const EVENT_BYTES = 32;
const CLOCK_EVENT = 0;
const ABSOLUTE_TIME = 1;

/**
 * Finds any function of WASI preview 1. There are clocks, random bytes, an empty stdin, and a stdout and stderr. There
 * is no other descriptor, so no file or socket can be opened.
 */
export function createWasi(system: System): (name: string) => HostFunction {
  const { bytes, view, print } = system;
  const put = (pointer: number, value: number): number => {
    view().setUint32(pointer, value, true);
    return ERRNO.success;
  };
  const putTime = (clock: number, pointer: number, value: bigint): number => {
    if (clock >>> 0 >= CLOCKS) return ERRNO.inval;
    view().setBigUint64(pointer, value, true);
    return ERRNO.success;
  };
  const describe = (descriptor: number, pointer: number, length: number, typeAt: number): number => {
    if (!isStandard(descriptor)) return ERRNO.badf;
    bytes(pointer, length).fill(0)[typeAt] = CHARACTER_DEVICE;
    return ERRNO.success;
  };

  const functions: HostFunctions = {
    args_sizes_get: (count, size) => put(count, 1) + put(size, PROGRAM_NAME.length),
    args_get(list, text) {
      bytes(text, PROGRAM_NAME.length).write(PROGRAM_NAME);
      return put(list, text);
    },
    environ_sizes_get: (count, size) => put(count, 0) + put(size, 0),
    environ_get: () => ERRNO.success,
    clock_res_get: (clock, result) => putTime(clock, result, 1_000_000n),
    clock_time_get: (clock, _precision, result) => putTime(clock, result, timeOf(clock)),
    random_get(pointer, length) {
      randomFillSync(bytes(pointer, length));
      return ERRNO.success;
    },
    fd_fdstat_get: (descriptor, result) => describe(descriptor, result, 24, 0),
    fd_filestat_get: (descriptor, result) => describe(descriptor, result, 64, 16),
    fd_read: (descriptor, _vectors, _count, result) => (descriptor === 0 ? put(result, 0) : ERRNO.badf),
    fd_write(descriptor, vectors, count, result) {
      if (descriptor !== 1 && descriptor !== 2) return ERRNO.badf;
      const memory = view();
      let written = 0;
      for (let at = vectors; at < vectors + count * 8; at += 8) {
        const text = bytes(memory.getUint32(at, true), memory.getUint32(at + 4, true));
        print(text);
        written += text.length;
      }
      return put(result, written);
    },
    poll_oneoff: (subscriptions, events, count, result) =>
      count > 0 ? put(result, poll(system, subscriptions, events, count)) : ERRNO.inval,
    sched_yield: () => ERRNO.success,
    proc_exit(code) {
      throw new Exit(code);
    },
  };
  return (name) => {
    const refusal = /^(?:fd|path|sock)_/.test(name) ? ERRNO.badf : ERRNO.nosys;
    return (Object.hasOwn(functions, name) ? functions[name] : undefined) ?? (() => refusal);
  };
}

function isStandard(descriptor: number): boolean {
  return descriptor >= 0 && descriptor <= 2;
}

function timeOf(clock: number): bigint {
  return clock === REAL_TIME ? BigInt(Date.now()) * 1_000_000n : process.hrtime.bigint();
}

/** Waits for the earliest subscription, and writes an event for each that is then due. Descriptors are due at once. */
function poll({ bytes, view }: System, subscriptions: number, events: number, count: number): number {
  const memory = view();
  const waits = Array.from({ length: count }, (_, index) => {
    const at = subscriptions + index * SUBSCRIPTION_BYTES;
    const type = memory.getUint8(at + 8);
    const subject = memory.getUint32(at + 16, true);
    const wait = { userData: memory.getBigUint64(at, true), type, ms: 0, errno: ERRNO.success as number };
    if (type !== CLOCK_EVENT) return { ...wait, errno: isStandard(subject) ? ERRNO.success : ERRNO.badf };
    const origin = memory.getUint16(at + 40, true) & ABSOLUTE_TIME ? timeOf(subject) : 0n;
    return { ...wait, ms: Math.max(0, Number(memory.getBigUint64(at + 24, true) - origin) / 1e6) };
  });
  const earliest = waits.reduce((least, { ms }) => Math.min(least, ms), Infinity);
  if (earliest > 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, earliest);

  const due = waits.filter(({ ms }) => ms === earliest);
  due.forEach(({ userData, errno, type }, index) => {
    const event = bytes(events + index * EVENT_BYTES, EVENT_BYTES).fill(0);
    event.writeBigUInt64LE(userData, 0);
    event.writeUInt16LE(errno, 8);
    event.writeUInt8(type, 10);
  });
  return due.length;
}
