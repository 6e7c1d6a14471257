import { HELD_AFTER_MS, type Hold, type Task, type Worker, type WorkerListener } from '@kube-usher/workers';
import { extname } from 'node:path';
import { Worker as Thread } from 'node:worker_threads';
import { GuestError, unfinished } from './guest-error.ts';
import {
  STOPPED,
  type Answer,
  type Answers,
  type CallMessage,
  type GuestCode,
  type WorkerData,
  type WorkerMessage,
} from './messages.ts';

/** A worker thread with an instance of the guest. */
export class GuestThread implements Worker<CallMessage> {
  readonly #progress = new Int32Array(new SharedArrayBuffer(4));
  readonly #listener: WorkerListener<Answer>;
  readonly #thread: Thread;
  /** The IDs of the batch that it is working through. */
  #ids: number[] = [];
  #sentAt = 0;
  #hold: Hold | undefined;

  constructor(code: GuestCode, listener: WorkerListener<Answer>) {
    this.#listener = listener;
    // The extension is .ts in the sources, .js once compiled, and a bundle's own in a bundle.
    this.#thread = new Thread(new URL(`./wapc-worker${extname(import.meta.url)}`, import.meta.url), {
      workerData: { ...code, progress: this.#progress } satisfies WorkerData,
      env: {},
      execArgv: [],
      // Garbage-collected values live outside the guest's memory.
      resourceLimits: { maxOldGenerationSizeMb: 32, maxYoungGenerationSizeMb: 4 },
    });
    this.#thread.on('message', (message: WorkerMessage) => this.#receive(message));
    this.#thread.on('error', (error: Error) => {
      listener.onEnd({ error: unfinished(`its worker failed: ${error.message}`), id: this.#stopBatch()?.id });
    });
    this.#thread.unref();
  }

  send(batch: readonly Task<CallMessage>[]): void {
    this.#ids = batch.map(({ id }) => id);
    this.#sentAt = performance.now();
    Atomics.store(this.#progress, 0, 0);
    this.#thread.postMessage(batch.map(({ input }) => input));
  }

  inspect(now: number): Hold | undefined {
    return now - this.#sentAt > HELD_AFTER_MS ? this.#stopBatch() : undefined;
  }

  end(): void {
    void this.#thread.terminate();
  }

  /** Has it begin no further call, and gives the one that is running. There is none if its answers are on their way. */
  #stopBatch(): Hold | undefined {
    const index = this.#ids.length > 0 ? Atomics.exchange(this.#progress, 0, STOPPED) : STOPPED;
    if (index !== STOPPED) this.#hold = { id: this.#ids[index], since: this.#sentAt };
    return this.#hold;
  }

  #receive(message: WorkerMessage): void {
    if (message === 'ready') this.#listener.onReady();
    else if ('results' in message) this.#finishBatch(message);
    else
      this.#listener.onEnd({ error: new GuestError('invalid', `it cannot start: ${message.message}`, message.detail) });
  }

  #finishBatch({ results, next }: Answers): void {
    const ids = this.#ids;
    this.#ids = [];
    this.#hold = undefined;
    results.forEach((answer, index) => this.#listener.onAnswer(ids[index] as number, answer));
    this.#listener.onBatchEnd(ids.slice(results.length), next !== 'same instance');
    if (next === 'new worker') this.#listener.onEnd();
  }
}
