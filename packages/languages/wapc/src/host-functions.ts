import { GuestError } from './guest-error.ts';
import type { System } from './wasi.ts';
import type { HostFunctions } from './webassembly.ts';

export const MAX_OUTPUT = 16 * 1024;
/** The API server takes no object over 3 MiB, and a parsed answer can take thirty times its size. */
const MAX_RESPONSE_MIB = 8;
const EMPTY = Buffer.alloc(0);

/** What passes between host and guest during one call. */
export interface Exchange {
  readonly operation: Buffer;
  readonly payload: Buffer;
  response: string;
  guestError: string;
  hostError: Buffer;
  /** The last host call that got an error. */
  unsupportedCall: string | undefined;
  output: string;
}

export function exchangeOf(operation: string, payload: string): Exchange {
  return {
    operation: Buffer.from(operation),
    payload: Buffer.from(payload),
    response: '',
    guestError: '',
    hostError: EMPTY,
    unsupportedCall: undefined,
    output: '',
  };
}

export function wapcFunctions(
  { bytes, print }: System,
  current: () => Exchange,
  logCalls: readonly string[],
): HostFunctions {
  const textAt = (pointer: number, length: number): string => bytes(pointer, length).toString('utf8', 0, MAX_OUTPUT);
  const write = (pointer: number, data: Buffer): void => bytes(pointer, data.length).set(data);
  const log = (pointer: number, length: number): void => {
    print(bytes(pointer, length));
    print('\n');
  };
  return {
    __guest_request(operation, payload) {
      write(operation, current().operation);
      write(payload, current().payload);
    },
    __guest_response(pointer, length) {
      if (length > MAX_RESPONSE_MIB * 1024 * 1024)
        throw new GuestError('error', `its answer is larger than ${MAX_RESPONSE_MIB} MiB`);
      current().response = bytes(pointer, length).toString();
    },
    __guest_error(pointer, length) {
      current().guestError = textAt(pointer, length);
    },
    __host_call(binding, bindingLength, namespace, namespaceLength, operation, operationLength, payload, length) {
      const name = `${textAt(binding, bindingLength)}/${textAt(namespace, namespaceLength)}/${textAt(operation, operationLength)}`;
      if (logCalls.includes(name)) {
        log(payload, length);
        current().hostError = EMPTY;
        return 1;
      }
      const unsupportedCall = /^[\w./-]{1,80}$/.test(name) ? name : 'with an unusual name';
      Object.assign(current(), {
        unsupportedCall,
        hostError: Buffer.from(`kube-usher does not support the host call ${unsupportedCall}`),
      });
      return 0;
    },
    __host_response_len: () => 0,
    __host_response: () => undefined,
    __host_error_len: () => current().hostError.length,
    __host_error: (pointer) => write(pointer, current().hostError),
    __console_log: log,
  };
}

/** AssemblyScript keeps a string as UTF-16, with its size in bytes just before it. */
export function assemblyScriptFunctions({ bytes, view, print }: System): HostFunctions {
  const textAt = (pointer: number): string =>
    pointer === 0 ? '' : bytes(pointer, view().getUint32(pointer - 4, true)).toString('utf16le', 0, MAX_OUTPUT);
  return {
    abort(message, file, line) {
      print(`${textAt(message)} at ${textAt(file)}:${line}\n`);
      throw new Error('abort');
    },
    trace: (message) => print(`${textAt(message)}\n`),
    'console.log': (message) => print(`${textAt(message)}\n`),
    'Date.now': Date.now,
    seed: () => Math.random() * Number.MAX_SAFE_INTEGER,
  };
}
