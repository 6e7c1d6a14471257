import type { GuestError } from './guest-error.ts';
import type { CallMessage } from './messages.ts';

export interface CallOptions {
  /** Read only once a call has lasted a while, so it can be a getter that makes the signal. */
  readonly signal?: AbortSignal;
  /** What the guest logs during this call is not passed on. */
  readonly isQuiet?: boolean;
}

export interface Job {
  readonly message: CallMessage;
  readonly options: CallOptions | undefined;
  readonly madeAt: number;
  readonly resolve: (response: string) => void;
  readonly reject: (error: GuestError) => void;
}

const MAX_JOBS = 1000;
const MAX_CHARACTERS = 64 * 1024 * 1024;
/** Waking a thread costs as much as a quick call does, so calls go to it together, up to this size. */
const BATCH_CHARACTERS = 128 * 1024;

/** The calls that no worker has. Those that were interrupted for being slow go after all the others. */
export class Waiting {
  #fresh: Job[] = [];
  #slow: Job[] = [];
  #characters = 0;

  get isFull(): boolean {
    return this.#fresh.length + this.#slow.length >= MAX_JOBS || this.#characters > MAX_CHARACTERS;
  }

  get isEmpty(): boolean {
    return this.#fresh.length + this.#slow.length === 0;
  }

  get hasFresh(): boolean {
    return this.#fresh.length > 0;
  }

  add(job: Job): void {
    this.#characters += sizeOf(job);
    this.#fresh.push(job);
  }

  addSlow(job: Job): void {
    this.#characters += sizeOf(job);
    this.#slow.push(job);
  }

  /** For calls that were taken and not answered, through no fault of theirs. */
  giveBack(jobs: readonly Job[]): void {
    for (const job of jobs) this.#characters += sizeOf(job);
    this.#fresh.unshift(...jobs);
  }

  takeOldest(): Job[] {
    let size = 0;
    const count = this.#fresh.findIndex((job) => (size += sizeOf(job)) > BATCH_CHARACTERS);
    return this.#taken(this.#fresh.splice(0, count === -1 ? Infinity : count + 1));
  }

  takeNewest(): Job[] {
    return this.#taken(this.#fresh.splice(-1));
  }

  /** Rejects each call for which there is an error. */
  drop(errorFor: (job: Job) => GuestError | undefined): void {
    const stays = (job: Job): boolean => {
      const error = errorFor(job);
      if (!error) return true;
      this.#characters -= sizeOf(job);
      job.reject(error);
      return false;
    };
    this.#fresh = this.#fresh.filter(stays);
    this.#slow = this.#slow.filter(stays);
  }

  #taken(fresh: Job[]): Job[] {
    const jobs = fresh.length > 0 ? fresh : this.#slow.splice(0, 1);
    for (const job of jobs) this.#characters -= sizeOf(job);
    return jobs;
  }
}

function sizeOf({ message }: Job): number {
  return message[1].length;
}
