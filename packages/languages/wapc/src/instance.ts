import { GuestError } from './guest-error.ts';
import { assemblyScriptFunctions, exchangeOf, MAX_OUTPUT, wapcFunctions, type Exchange } from './host-functions.ts';
import type { Answer, Failure, GuestCode } from './messages.ts';
import { createWasi, Exit, type System } from './wasi.ts';
import { wasm, type HostFunction, type WasmExports } from './webassembly.ts';

export interface Instance {
  readonly call: (operation: string, payload: string) => Answer & { readonly mustBeReplaced: boolean };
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
export function instantiate({ module, logCalls }: GuestCode): Instance | Failure {
  let exchange = exchangeOf('', '');
  let exports: WasmExports;
  const system: System = {
    bytes: (pointer, length) => Buffer.from(exports.memory.buffer, pointer >>> 0, length >>> 0),
    view: () => new DataView(exports.memory.buffer),
    print(text) {
      const left = MAX_OUTPUT - exchange.output.length;
      if (left > 0) exchange.output += typeof text === 'string' ? text.slice(0, left) : text.toString('utf8', 0, left);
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
    return failureOf(error, exchange);
  }

  const memoryBytes = (): number => exports.memory.buffer.byteLength;
  const maxBytes = memoryBytes() + MAX_GROWTH_BYTES;
  const unsupportedAtStart = exchange.unsupportedCall;
  const call: Instance['call'] = (operation, payload) => {
    exchange = exchangeOf(operation, payload);
    try {
      const isDone = exports.__guest_call(exchange.operation.length, exchange.payload.length) === 1;
      const result = isDone ? exchange.response : failureOf(new GuestError('error', 'it reported an error'), exchange);
      const unsupportedCall = exchange.unsupportedCall ?? unsupportedAtStart;
      // A guest may remember that a host call failed, and then answer later calls without making it.
      const mustBeReplaced = unsupportedCall !== undefined || memoryBytes() > maxBytes;
      return { result, output: exchange.output, unsupportedCall, mustBeReplaced };
    } catch (error) {
      return { result: failureOf(error, exchange), output: exchange.output, mustBeReplaced: true };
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

function failureOf(error: unknown, { guestError, output, unsupportedCall }: Exchange): Failure {
  const { failure, message } =
    error instanceof GuestError
      ? error
      : { failure: 'trap' as const, message: `it trapped (${(error as Error).message})` };
  const cause = unsupportedCall === undefined ? '' : ` after the host call ${unsupportedCall}, which is not supported`;
  return { failure, message: message + cause, detail: (guestError || output).trim() };
}
