import { GuestError } from './guest-error.ts';
import { assemblyScriptFunctions, exchangeOf, MAX_OUTPUT, wapcFunctions, type Exchange } from './host-functions.ts';
import type { Answer, Failed, GuestCode } from './messages.ts';
import { createWasi, Exit, type System } from './wasi.ts';
import { wasm, type HostFunction, type WasmExports } from './webassembly.ts';

export interface Instance {
  /** An instance that is spent serves no further call. */
  readonly call: (operation: string, payload: string) => Answer & { readonly isSpent: boolean };
  readonly memoryBytes: () => number;
}

/**
 * Some guests never free memory, as their usual host gives each call a new instance. Replacing one that has grown by
 * this much keeps the rest of its memory for the next call.
 */
const MAX_GROWTH_BYTES = 24 * 1024 * 1024;

/** Older TinyGo uses the second name. */
const WASI_MODULES = ['wasi_snapshot_preview1', 'wasi_unstable'];

/** Links and starts a guest on this thread. */
export function instantiate({ module, logCalls }: GuestCode): Instance | Failed {
  let exchange = exchangeOf('', '');
  let exports: WasmExports;
  const system: System = {
    bytes: (pointer, length) => Buffer.from(exports.memory.buffer, pointer >>> 0, length >>> 0),
    view: () => new DataView(exports.memory.buffer),
    print(text) {
      const room = MAX_OUTPUT - exchange.output.length;
      if (room > 0) exchange.output += typeof text === 'string' ? text.slice(0, room) : text.toString('utf8', 0, room);
    },
  };

  const wasi = createWasi(system);
  const hosts = new Map([
    ['wapc', wapcFunctions(system, () => exchange, logCalls)],
    ['env', assemblyScriptFunctions(system)],
  ]);
  try {
    const imports: Record<string, Record<string, HostFunction>> = {};
    for (const { module: from, name, kind } of wasm.Module.imports(module)) {
      const provided = WASI_MODULES.includes(from) ? wasi(name) : hosts.get(from)?.[name];
      if (!provided || kind !== 'function') {
        throw new GuestError('invalid', `it imports ${from}.${name}, which is neither waPC nor WASI preview 1`);
      }
      (imports[from] ??= {})[name] = provided;
    }
    exports = new wasm.Instance(module, imports).exports;
    for (const start of [exports._initialize ?? exports._start, exports.wapc_init]) runStart(start);
  } catch (error) {
    return failedOf(error, exchange);
  }

  const memoryBytes = (): number => exports.memory.buffer.byteLength;
  const spentAt = memoryBytes() + MAX_GROWTH_BYTES;
  const call: Instance['call'] = (operation, payload) => {
    exchange = exchangeOf(operation, payload);
    try {
      const isDone = exports.__guest_call(exchange.operation.length, exchange.payload.length) === 1;
      const result = isDone ? exchange.response : failedOf(new GuestError('error', 'it reported an error'), exchange);
      return { result, output: exchange.output, isSpent: memoryBytes() > spentAt };
    } catch (error) {
      return { result: failedOf(error, exchange), output: exchange.output, isSpent: true };
    }
  };
  return { call, memoryBytes };
}

/** TinyGo's `_start` ends in `proc_exit(0)`, and the guest then goes on serving calls. */
function runStart(start: (() => void) | undefined): void {
  try {
    start?.();
  } catch (error) {
    if (!(error instanceof Exit && error.code === 0)) throw error;
  }
}

function failedOf(error: unknown, { guestError, output, refused }: Exchange): Failed {
  const { failure, message } =
    error instanceof GuestError
      ? error
      : { failure: 'trap' as const, message: `it trapped (${(error as Error).message})` };
  const cause = refused === undefined ? '' : ` after the host call ${refused}, which is not supported`;
  return { failure, message: message + cause, detail: (guestError || output).trim() };
}
