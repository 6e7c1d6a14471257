import type { CompiledGuest } from './compile.ts';
import { GuestError, unfinished } from './guest-error.ts';
import { Lane } from './lane.ts';
import type { GuestCode } from './messages.ts';
import { Waiting, type CallOptions, type Job } from './waiting.ts';

export interface GuestOptions {
  /** How long one call may run. The default is 2 s. */
  readonly timeoutMs?: number | undefined;
  /** The host calls, as `binding/namespace/operation`, whose payload is a log line. Any other gets an error. */
  readonly logCalls?: readonly string[];
  /** Hears what the guest logs and prints, which may quote its input. */
  readonly onOutput?: ((text: string) => void) | undefined;
}

export interface Guest {
  /** Rejects with `GuestError`. A call may be interrupted and run again, which is safe as a guest reaches nothing. */
  call(operation: string, payload: string, options?: CallOptions): Promise<string>;
  close(): void;
}

/** With each one's memory full, they and a server take under 512 MiB, half of the chart's limit. */
const MAX_WORKERS = 3;
/** A call that has run this long may be looping, so others stop waiting for its worker. */
const PATIENCE_MS = 50;
const TICK_MS = 20;
/** No caller of a webhook waits longer, whatever its signal says. */
const MAX_LIFE_MS = 30_000;
const MAX_START_MS = 15_000;
const SPARE_WORKER_IDLE_MS = 10_000;

/** Runs a guest in worker threads. Its first call fails if it cannot be linked or started. */
export function startGuest(compiled: CompiledGuest, options: GuestOptions = {}): Guest {
  for (const name of ['__guest_call', 'memory']) {
    if (!compiled.exports.includes(name)) throw new GuestError('invalid', `it does not export ${name}, as waPC needs`);
  }
  return new Pool({ module: compiled.module, logCalls: options.logCalls ?? [] }, options);
}

/**
 * One worker serves quick calls, however many, and another starts when slow calls hold all that there are. Only ending
 * its thread stops a guest, so at the limit a slow call is put back to make way for calls that have not had a turn.
 */
class Pool implements Guest {
  readonly #code: GuestCode;
  readonly #options: GuestOptions;
  readonly #waiting = new Waiting();
  #lanes: Lane[] = [];
  /** Also keeps the process alive while there is work. The workers never do. */
  #ticker: NodeJS.Timeout | undefined;
  #willDispatch = false;
  #isClosed = false;

  constructor(code: GuestCode, options: GuestOptions) {
    this.#code = code;
    this.#options = options;
  }

  call(operation: string, payload: string, options?: CallOptions): Promise<string> {
    return new Promise((resolve, reject) => {
      if (this.#isClosed) throw unfinished('it has been closed');
      if (this.#waiting.isFull) throw unfinished('too many calls are waiting for it');
      this.#waiting.add({ message: [operation, payload], options, madeAt: performance.now(), resolve, reject });
      (this.#ticker ??= setInterval(() => this.#tick(), TICK_MS)).ref();
      // The calls of one turn of the event loop make one batch.
      if (this.#willDispatch) return;
      this.#willDispatch = true;
      setImmediate(() => {
        this.#willDispatch = false;
        this.#dispatch();
      });
    });
  }

  close(): void {
    this.#isClosed = true;
    clearInterval(this.#ticker);
    const error = unfinished('it has been closed');
    for (const lane of this.#lanes) this.#remove(lane)?.reject(error);
    this.#waiting.drop(() => error);
  }

  #dispatch(): void {
    if (this.#waiting.isEmpty) return;
    if (this.#lanes.length === 0) this.#addLane();
    // Always the first that is free, so that spare workers fall idle and end.
    else this.#lanes.find(({ state }) => state === 'idle')?.serve();
  }

  #addLane(): void {
    const lane: Lane = new Lane(this.#code, this.#waiting, {
      onOutput: (text) => this.#options.onOutput?.(text),
      onEnd: (error) => this.#lose(lane, error),
    });
    this.#lanes.push(lane);
  }

  #remove(lane: Lane): Job | undefined {
    this.#lanes = this.#lanes.filter((other) => other !== lane);
    return lane.end();
  }

  #lose(lane: Lane, error?: GuestError): void {
    const wasStarting = lane.state === 'starting';
    const job = this.#remove(lane);
    if (error) job?.reject(error);
    // If the only worker cannot start, the next would fare no better.
    if (error && wasStarting && this.#lanes.length === 0) this.#waiting.drop(() => error);
    this.#dispatch();
  }

  #tick(): void {
    const now = performance.now();
    this.#waiting.drop((job) => latenessOf(job, now));
    for (const lane of this.#lanes) this.#check(lane, now);
    this.#dispatch();
    if (!this.#waiting.isEmpty) this.#makeRoom();
    else if (this.#lanes.every(({ state }) => state === 'idle')) this.#rest();
  }

  #check(lane: Lane, now: number): void {
    const { timeoutMs = 2000 } = this.#options;
    const age = now - lane.since;
    if (lane.state === 'idle') {
      if (age > SPARE_WORKER_IDLE_MS && this.#lanes.length > 1) this.#remove(lane);
    } else if (lane.state === 'starting') {
      if (age > MAX_START_MS) this.#lose(lane, unfinished(`it did not start in ${MAX_START_MS / 1000} s`));
    } else if (age > PATIENCE_MS) {
      const job = lane.isolate();
      if (!job) return;
      const error = age > timeoutMs ? unfinished(`it ran for more than ${timeoutMs / 1000} s`) : latenessOf(job, now);
      if (error) this.#lose(lane, error);
    }
  }

  #makeRoom(): void {
    if (!this.#lanes.every(({ slowJob }) => slowJob)) return;
    if (this.#lanes.length === MAX_WORKERS) {
      if (!this.#waiting.hasFresh) return;
      // The call that started last loses the least work.
      const job = this.#remove(this.#lanes.reduce((a, b) => (a.since > b.since ? a : b)));
      if (job) this.#waiting.addSlow(job);
    }
    this.#addLane();
  }

  /** Ticks go on, without holding the process, until the spare workers are gone. */
  #rest(): void {
    this.#ticker?.unref();
    if (this.#lanes.length > 1) return;
    clearInterval(this.#ticker);
    this.#ticker = undefined;
  }
}

function latenessOf({ options, madeAt }: Job, now: number): GuestError | undefined {
  return now - madeAt > TICK_MS && (options?.signal?.aborted === true || now - madeAt > MAX_LIFE_MS)
    ? unfinished('it had no answer before the deadline')
    : undefined;
}
