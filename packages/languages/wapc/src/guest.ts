import { Pool, type CallOptions as PoolCallOptions } from '@kube-usher/workers';
import type { CompiledGuest } from './compile.ts';
import { GuestError, unfinished } from './guest-error.ts';
import type { Answer, CallMessage } from './messages.ts';
import { GuestThread } from './thread.ts';

export interface GuestOptions {
  /** How long one call may run. The default is 2 s. */
  readonly timeoutMs?: number | undefined;
  /** The host calls, as `binding/namespace/operation`, whose payload is a log line. Any other gets an error. */
  readonly logCalls?: readonly string[];
  /** Hears what the guest logs and prints, which may quote its input. */
  readonly onOutput?: ((text: string) => void) | undefined;
}

export interface CallOptions extends PoolCallOptions {
  /** What the guest logs during this call is not passed on. */
  readonly isQuiet?: boolean;
}

export interface GuestReply {
  readonly response: string;
  /** A host call that got an error, after which the guest answered all the same. */
  readonly unsupportedCall: string | undefined;
}

export interface Guest {
  /** Rejects with `GuestError`. A call may be interrupted and run again, which is safe as a guest reaches nothing. */
  call(operation: string, payload: string, options?: CallOptions): Promise<GuestReply>;
  /** Frees its threads soon, unless a call comes first. A later call starts another. */
  expectNoCalls(): void;
  close(): void;
}

/** Runs a guest in worker threads. Its first call fails if it cannot be linked or started. */
export function startGuest(compiled: CompiledGuest, options: GuestOptions = {}): Guest {
  for (const name of ['__guest_call', 'memory']) {
    if (!compiled.exports.includes(name)) throw new GuestError('invalid', `it does not export ${name}, as waPC needs`);
  }
  const { timeoutMs = 2000, logCalls = [], onOutput } = options;
  const pool = new Pool<CallMessage, Answer>({
    startWorker: (listener) => new GuestThread({ module: compiled.module, logCalls }, listener),
    errorOf: unfinished,
    timeoutMs,
  });
  return {
    async call(operation, payload, callOptions) {
      const { result, output, unsupportedCall } = await pool.call([operation, payload], payload.length, callOptions);
      if (output && !callOptions?.isQuiet) onOutput?.(output);
      if (typeof result !== 'string') throw new GuestError(result.failure, result.message, result.detail);
      return { response: result, unsupportedCall };
    },
    expectNoCalls: () => pool.expectNoCalls(),
    close: () => pool.close(),
  };
}
