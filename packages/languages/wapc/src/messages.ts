import type { GuestFailure } from './guest-error.ts';
import type { WasmModule } from './webassembly.ts';

export interface GuestCode {
  readonly module: WasmModule;
  readonly logCalls: readonly string[];
}

export interface WorkerData extends GuestCode {
  /**
   * One shared number: the index in its batch of the call that is running, or `STOPPED`. The worker sets that when it
   * is about to answer, and its owner to have it begin no further call.
   */
  readonly progress: Int32Array;
}

export const STOPPED = -1;

export type CallMessage = readonly [operation: string, payload: string];

export interface Failure {
  readonly failure: GuestFailure;
  readonly message: string;
  readonly detail: string;
}

export interface Answer {
  readonly result: string | Failure;
  /** What the guest logged or printed meanwhile. */
  readonly output: string;
  readonly unsupportedCall?: string | undefined;
}

/** The answers to the first calls of a batch: at least one, and not always all. */
export interface Answers {
  readonly results: readonly Answer[];
  /** What serves the next call. */
  readonly next: 'same instance' | 'new instance' | 'new worker';
}

/** A worker says `ready` for each new instance, or else why it could not make one. */
export type WorkerMessage = 'ready' | Failure | Answers;
