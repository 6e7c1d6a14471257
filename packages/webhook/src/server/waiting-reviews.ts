import type { AdmissionRequest } from '@kube-usher/admission-types';
import { MAX_TIMEOUT_MS } from './deadline.ts';
import { HttpError } from './http-error.ts';

/** No text takes more than this many times its length once it is parsed. */
const MAX_GROWTH = 48;

/** The HTTP request and reply, the timers and the promises. */
const OVERHEAD_BYTES = 8192;

/**
 * Bounds the memory of parsed reviews whose handlers wait, as for a registry or a worker. It cannot be taken back from
 * a handler, so a review that would not fit is refused before its handler is called.
 */
export class WaitingReviews {
  readonly #capacity: number;
  #held = 0;

  constructor(capacityBytes: number) {
    this.#capacity = capacityBytes;
  }

  /**
   * Returns the bytes to count if the review comes to wait, or undefined if they need not be known yet. Throws if it
   * would take over half of what is free, so that large reviews leave memory for small ones.
   */
  admit(request: AdmissionRequest, textLength: number): number | undefined {
    if (this.#held === 0) return undefined;
    const bytes = this.estimate(request, textLength);
    if (bytes <= (this.#capacity - this.#held) / 2) return bytes;
    throw new HttpError(503, 'overloaded', 'too many reviews are waiting for their answers');
  }

  /** While little is waiting, the worst case for the text's length will do, and saves a walk over the review. */
  estimate(request: AdmissionRequest, textLength: number): number {
    const most = MAX_GROWTH * textLength;
    return OVERHEAD_BYTES + (this.#held + most < this.#capacity / 4 ? most : sizeOf(request));
  }

  /** Returns the function to call when the handler has ended, or when nobody waits for it any more. */
  hold(bytes: number): (handler: 'ended' | 'abandoned') => void {
    this.#held += bytes;
    let left = bytes;
    let timer: NodeJS.Timeout | undefined;
    const release = (): void => {
      clearTimeout(timer);
      this.#held -= left;
      left = 0;
    };
    return (handler) => {
      if (handler === 'ended') release();
      // A handler that ignores its signal keeps the review. One that never ends must not use up the memory for good.
      else timer ??= setTimeout(release, MAX_TIMEOUT_MS).unref();
    };
  }
}

/** About what V8 takes for a parsed value. */
function sizeOf(value: unknown): number {
  if (typeof value === 'string') return 32 + 2 * value.length;
  if (typeof value !== 'object' || value === null) return 24;
  let bytes = 64;
  if (Array.isArray(value)) for (const item of value) bytes += sizeOf(item);
  else for (const key in value) bytes += sizeOf(key) + sizeOf((value as Readonly<Record<string, unknown>>)[key]);
  return bytes;
}
