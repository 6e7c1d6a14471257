export interface CallOptions {
  /** Read only once a call has lasted a while, so it can be a getter that makes the signal. */
  readonly signal?: AbortSignal;
}

/**
 * `restarted` calls were awaiting when their worker was held or lost. An `isolated` call was slow or may have caused a
 * crash, so it runs after the others, with a worker to itself.
 */
export type Standing = 'new' | 'restarted' | 'isolated';

export interface Call<Input, Output> {
  readonly input: Input;
  /** In characters. */
  readonly size: number;
  readonly options: CallOptions | undefined;
  readonly madeAt: number;
  readonly resolve: (output: Output) => void;
  readonly reject: (error: Error) => void;
  standing: Standing;
  /** When it got its standing. */
  queuedAt: number;
  /** When this run began, moved on by the time for which other calls have held its worker. */
  beganAt: number | undefined;
  /** When its worker was told that its signal had aborted. */
  abortedAt: number | undefined;
}

const MAX_CALLS = 1000;
const MAX_CHARACTERS = 64 * 1024 * 1024;
/** Waking a worker costs as much as a quick call does, so calls go to it together, up to this size. */
const BATCH_CHARACTERS = 128 * 1024;

/** The calls that no worker has, in a list for each standing. */
export class Queue<Input, Output> {
  readonly #lists: Record<Standing, Call<Input, Output>[]> = { new: [], restarted: [], isolated: [] };
  #count = 0;
  #characters = 0;

  get isFull(): boolean {
    return this.#count >= MAX_CALLS || this.#characters > MAX_CHARACTERS;
  }

  get isEmpty(): boolean {
    return this.#count === 0;
  }

  has(standing: Standing): boolean {
    return this.#lists[standing].length > 0;
  }

  add(call: Call<Input, Output>, standing: Standing): void {
    call.standing = standing;
    call.queuedAt = performance.now();
    call.beganAt = undefined;
    this.#tally([call], 1);
    this.#lists[standing].push(call);
  }

  /** Returns calls that were taken and never begun to the front of their lists. */
  giveBack(calls: readonly Call<Input, Output>[]): void {
    for (const call of this.#tally(calls.toReversed(), 1)) {
      call.beganAt = undefined;
      this.#lists[call.standing].unshift(call);
    }
  }

  /** A batch of the calls that have waited longest, with none that was queued after `queuedBy`. */
  takeOldest(standing: Standing, queuedBy = Infinity): Call<Input, Output>[] {
    const list = this.#lists[standing];
    let [count, size] = [0, 0];
    for (const call of list) {
      if (size > BATCH_CHARACTERS || call.queuedAt > queuedBy) break;
      size += call.size;
      count++;
    }
    return this.#tally(list.splice(0, count), -1);
  }

  takeOne(standing: Standing, which: 'oldest' | 'newest'): Call<Input, Output>[] {
    return this.#tally(this.#lists[standing].splice(which === 'oldest' ? 0 : -1, 1), -1);
  }

  /** Rejects each call for which there is an error. */
  reject(errorFor: (call: Call<Input, Output>) => Error | undefined): void {
    for (const standing of ['new', 'restarted', 'isolated'] as const) {
      this.#lists[standing] = this.#lists[standing].filter((call) => {
        const error = errorFor(call);
        if (!error) return true;
        this.#tally([call], -1);
        call.reject(error);
        return false;
      });
    }
  }

  #tally(calls: Call<Input, Output>[], sign: 1 | -1): Call<Input, Output>[] {
    this.#count += sign * calls.length;
    for (const { size } of calls) this.#characters += sign * size;
    return calls;
  }
}
