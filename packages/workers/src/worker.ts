// What a pool needs of a thread or a process.

/** Code that has run this long without a pause may be looping, so other calls stop waiting for its worker. */
export const HELD_AFTER_MS = 50;

/** One run of a call. A call that is run again gets a new `id`. */
export interface Task<Input> {
  readonly id: number;
  readonly input: Input;
}

/** Code that keeps a worker from doing anything else. Its `id` may be that of no unanswered call. */
export interface Hold {
  readonly id: number | undefined;
  /** By `performance.now()`. */
  readonly since: number;
}

export interface Crash {
  readonly error: Error;
  /** The call that was running. */
  readonly id?: number | undefined;
  /** Other calls may be the cause, as when they had already taken most of the memory. */
  readonly isInDoubt?: boolean;
}

export interface Worker<Input> {
  /** The next batch comes only after `onBatchEnd`. */
  send(batch: readonly Task<Input>[]): void;
  /**
   * Called many times a second while there is work. Gives the code that has held the worker for `HELD_AFTER_MS`, if
   * any. The worker must then begin no more of its batch, since those calls go to another.
   */
  inspect(now: number): Hold | undefined;
  /** Asks a call that has begun to stop. */
  abort?(id: number, reason: unknown): void;
  end(): void;
}

export interface WorkerListener<Output> {
  /** A worker that `wasSlowToStart` is kept while the pool is idle. */
  onReady(wasSlowToStart?: boolean): void;
  /** Only for calls that may await or have side effects. Any other can simply be sent again. */
  onBegin(id: number): void;
  /** Code has begun to run, perhaps outside any call, so the worker needs inspecting. */
  onActive(): void;
  onAnswer(id: number, output: Output): void;
  /** `skipped` are the calls that it will not begin. A worker that `isRestarting` calls `onReady` again. */
  onBatchEnd(skipped: readonly number[], isRestarting?: boolean): void;
  /** It can serve no more calls. With no crash, nothing went wrong. */
  onEnd(crash?: Crash): void;
}
