import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';
import { GuestError, unfinished } from './guest-error.ts';
import { STOPPED, type Answers, type GuestCode, type WorkerData, type WorkerMessage } from './messages.ts';
import type { Job, Waiting } from './waiting.ts';

export interface LaneListener {
  readonly onOutput: (text: string) => void;
  /** It can serve no more calls. With no error, nothing went wrong. */
  readonly onEnd: (error?: GuestError) => void;
}

/** One worker thread, which serves the waiting calls in batches. */
export class Lane {
  state: 'starting' | 'idle' | 'busy' | 'ended' = 'starting';
  since = performance.now();
  /** The call that holds the worker, once `isolate` has found it. */
  slowJob: Job | undefined;
  /** A call that has gone back to wait leaves a gap. */
  #batch: (Job | undefined)[] = [];
  readonly #progress = new Int32Array(new SharedArrayBuffer(4));
  readonly #waiting: Waiting;
  readonly #listener: LaneListener;
  readonly #worker: Worker;

  constructor(code: GuestCode, waiting: Waiting, listener: LaneListener) {
    this.#waiting = waiting;
    this.#listener = listener;
    // The extension is .ts in the sources, .js once compiled, and a bundle's own in a bundle.
    this.#worker = new Worker(new URL(`./wapc-worker${extname(import.meta.url)}`, import.meta.url), {
      workerData: { ...code, progress: this.#progress } satisfies WorkerData,
      env: {},
      execArgv: [],
      // Garbage-collected values live outside the guest's memory.
      resourceLimits: { maxOldGenerationSizeMb: 32, maxYoungGenerationSizeMb: 4 },
    });
    this.#worker.on('message', (message: WorkerMessage) => this.#hear(message));
    this.#worker.on('error', (error: Error) => {
      if (this.state !== 'ended') listener.onEnd(unfinished(`its worker failed: ${error.message}`));
    });
    this.#worker.unref();
  }

  serve(batch: Job[] = this.#waiting.takeOldest()): void {
    this.#enter(batch.length > 0 ? 'busy' : 'idle', batch);
    if (batch.length === 0) return;
    Atomics.store(this.#progress, 0, 0);
    this.#worker.postMessage(batch.map(({ message }) => message));
  }

  /** Leaves it with only the call that is running. There is none if its answers are already on their way. */
  isolate(): Job | undefined {
    const running = this.state === 'busy' ? Atomics.exchange(this.#progress, 0, STOPPED) : STOPPED;
    if (running === STOPPED) return this.slowJob;
    this.slowJob = this.#batch[running];
    this.#waiting.giveBack(this.#batch.toSpliced(running, 1).filter(isJob));
    this.#batch = this.#batch.map((job, index) => (index === running ? job : undefined));
    return this.slowJob;
  }

  /** Returns the call that this interrupts. The others go back to wait. */
  end(): Job | undefined {
    const job = this.isolate();
    if (!job) this.#waiting.giveBack(this.#batch.filter(isJob));
    this.#enter('ended');
    void this.#worker.terminate();
    return job;
  }

  #enter(state: Lane['state'], batch: Job[] = []): void {
    this.state = state;
    this.since = performance.now();
    this.#batch = batch;
    this.slowJob = undefined;
  }

  #hear(message: WorkerMessage): void {
    if (this.state === 'ended') return;
    // A new instance often follows a loop, and more of those may be at the front, so it serves the newest call.
    if (message === 'ready') this.serve(this.#waiting.takeNewest());
    else if ('results' in message) this.#finish(message);
    else this.#listener.onEnd(new GuestError('invalid', `it cannot start: ${message.message}`, message.detail));
  }

  #finish({ results, next }: Answers): void {
    for (const [index, { result, output }] of results.entries()) {
      const job = this.#batch[index];
      if (!job) continue;
      if (output && !job.options?.isQuiet) this.#listener.onOutput(output);
      if (typeof result === 'string') job.resolve(result);
      else job.reject(new GuestError(result.failure, result.message, result.detail));
    }
    this.#waiting.giveBack(this.#batch.slice(results.length).filter(isJob));
    if (next === 'same instance') this.serve();
    else this.#enter('starting');
    if (next === 'new worker') this.#listener.onEnd();
  }
}

function isJob(job: Job | undefined): job is Job {
  return job !== undefined;
}
