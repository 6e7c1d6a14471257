import { GRACE_MS, Member } from './member.ts';
import { Queue, type Call, type CallOptions } from './queue.ts';
import { TICK_MS, Ticker, type Pace } from './ticker.ts';
import { HELD_AFTER_MS, type Crash, type Hold, type Worker, type WorkerListener } from './worker.ts';

export interface PoolOptions<Input, Output> {
  /** The worker must not call the listener before this returns. */
  readonly startWorker: (listener: WorkerListener<Output>) => Worker<Input>;
  /** Makes the error for a call that ran out of time or found no room. */
  readonly errorOf: (message: string) => Error;
  /** How long one run of a call may take. Time in the queue, or behind a call that holds the worker, is not counted. */
  readonly timeoutMs: number;
  /** How long a worker must be held before calls that have begun are run again. Raise it if they have side effects. */
  readonly restartAfterMs?: number;
  readonly startTimeoutMs?: number;
}

const MAX_WORKERS = 3;
/** No caller of a webhook waits longer, whatever its signal says. */
const MAX_LIFE_MS = 30_000;
const START_TIMEOUT_MS = 15_000;
/** How long a worker may be idle: a spare one, the last one, and the last one after `expectNoCalls`. */
const IDLE_MS = { spare: 10_000, last: 300_000, unneeded: 1000 };
const LATE = 'it had no answer before the deadline';

/**
 * One worker serves quick calls, however many, and another starts when slow calls hold all that there are. Only ending
 * its worker stops a loop, so at the limit a slow call goes back to the queue, to make way for those behind it.
 */
export class Pool<Input, Output> {
  readonly #options: PoolOptions<Input, Output>;
  readonly #queue = new Queue<Input, Output>();
  readonly #ticker = new Ticker((now, elapsedMs) => this.#tick(now, elapsedMs));
  #members: Member<Input, Output>[] = [];
  #onStart: { resolve(): void; reject(error: Error): void } | undefined;
  #lastWorkerIdleMs = IDLE_MS.last;
  #willDispatch = false;
  #isClosed = false;

  constructor(options: PoolOptions<Input, Output>) {
    this.#options = options;
  }

  /** Starts the first worker ahead of any call, to learn whether it can start. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#onStart = { resolve, reject };
      this.#addWorker();
      this.#ticker.wake('working');
    });
  }

  /** `size` is the input's length in characters. */
  call(input: Input, size: number, options?: CallOptions): Promise<Output> {
    return new Promise((resolve, reject) => {
      if (this.#isClosed) throw this.#options.errorOf('it has been closed');
      if (this.#queue.isFull) throw this.#options.errorOf('too many calls are waiting for it');
      const madeAt = performance.now();
      const times = { madeAt, queuedAt: madeAt, beganAt: undefined, abortedAt: undefined };
      this.#queue.add({ input, size, options, resolve, reject, standing: 'new', ...times }, 'new');
      this.#lastWorkerIdleMs = IDLE_MS.last;
      this.#ticker.wake('working');
      // The calls of one turn of the event loop make one batch.
      if (this.#willDispatch) return;
      this.#willDispatch = true;
      setImmediate(() => {
        this.#willDispatch = false;
        this.#dispatch();
      });
    });
  }

  /** Frees the workers soon, unless a call comes first. */
  expectNoCalls(): void {
    this.#lastWorkerIdleMs = IDLE_MS.unneeded;
  }

  close(): void {
    this.#isClosed = true;
    this.#ticker.stop();
    for (const member of this.#members) this.#remove(member);
    this.#rejectWaiting(this.#options.errorOf('it has been closed'));
  }

  #rejectWaiting(error: Error): void {
    this.#queue.reject(() => error);
    this.#onStart?.reject(error);
    this.#onStart = undefined;
  }

  #dispatch(): void {
    if (this.#queue.isEmpty) return;
    // The first that is free gets the calls, so that spare workers fall idle and end.
    for (const member of this.#members) this.#serve(member);
    if (this.#members.length === 0) this.#addWorker();
  }

  #serve(member: Member<Input, Output>, isNew = false): void {
    if (member.state !== 'ready' || member.hold) return;
    if (member.calls.size === 0) {
      if (member.isRetiring) {
        this.#remove(member);
        return;
      }
      member.reservedAt = this.#queue.has('restarted') ? performance.now() : undefined;
    }
    const batch = this.#nextBatch(member, isNew);
    if (batch.length > 0) member.send(batch);
  }

  #nextBatch(member: Member<Input, Output>, isNew: boolean): Call<Input, Output>[] {
    const queue = this.#queue;
    if (!member.takesNewCalls) {
      const hasNoOtherPlace =
        this.#members.length === MAX_WORKERS && this.#members.every((one) => !one.hold && !one.takesNewCalls);
      if (hasNoOtherPlace) return queue.takeOldest(queue.has('restarted') ? 'restarted' : 'new');
      return queue.takeOldest('restarted', member.reservedAt ?? -Infinity);
    }
    // A new worker often follows a loop, and more of those may be at the front, so it serves the newest call.
    if (queue.has('new')) return isNew ? queue.takeOne('new', 'newest') : queue.takeOldest('new');
    if (member.calls.size > 0 || !queue.has('isolated')) return [];
    member.reservedAt = -Infinity;
    return queue.takeOne('isolated', 'oldest');
  }

  #addWorker(): void {
    const member: Member<Input, Output> = new Member(
      this.#options.startWorker({
        onReady: (wasSlowToStart = false) => {
          if (member.state === 'ended') return;
          Object.assign(member, { state: 'ready', usedAt: performance.now(), wasSlowToStart });
          this.#onStart?.resolve();
          this.#onStart = undefined;
          this.#serve(member, true);
        },
        onBegin: (id) => {
          const call = member.calls.get(id);
          if (call) call.beganAt = performance.now();
        },
        onActive: () => {
          if (member.state !== 'ended') this.#ticker.wake('watching');
        },
        onAnswer: (id, output) => {
          member.hold = undefined;
          member.abandoned.delete(id);
          member.take(id)?.resolve(output);
        },
        onBatchEnd: (skipped, isRestarting) => {
          if (member.state === 'ended') return;
          for (const id of skipped) member.abandoned.delete(id);
          this.#queue.giveBack(skipped.flatMap((id) => member.take(id) ?? []));
          member.state = isRestarting ? 'starting' : 'ready';
          member.usedAt = performance.now();
          member.hold = undefined;
          this.#serve(member);
        },
        onEnd: (crash) => {
          if (member.state === 'ended') return;
          if (crash) this.#recover(member, crash);
          else this.#remove(member);
          this.#dispatch();
        },
      }),
    );
    this.#members.push(member);
  }

  /** Ends a worker. The calls that it still has go back to the queue. */
  #remove(member: Member<Input, Output>): void {
    this.#members = this.#members.filter((other) => other !== member);
    member.state = 'ended';
    member.worker.end();
    this.#queue.giveBack(member.takeUnbegun());
    for (const call of member.calls.values()) this.#queue.add(call, 'restarted');
    member.calls.clear();
  }

  /** Fails the call that crashed a worker. A call that only may have done so gets a worker to itself, to find out. */
  #recover(member: Member<Input, Output>, { error, id, isInDoubt }: Crash): void {
    const wasStarting = member.state === 'starting';
    const running = member.take(id);
    // If no call was running, the first crash is put down to code outside the calls.
    const suspects = running
      ? [running]
      : [...member.calls].flatMap(([other, { beganAt, standing }]) =>
          beganAt !== undefined && standing !== 'new' ? (member.take(other) ?? []) : [],
        );
    for (const call of suspects) {
      if ((running && !isInDoubt) || call.standing === 'isolated') call.reject(error);
      else this.#queue.add(call, 'isolated');
    }
    this.#remove(member);
    // If the only worker cannot start, the next would fare no better.
    if (wasStarting && this.#members.length === 0) this.#rejectWaiting(error);
  }

  #tick(now: number, elapsedMs: number): Pace {
    this.#queue.reject((call) => (isLate(call, now) ? this.#options.errorOf(LATE) : undefined));
    for (const member of this.#members) this.#check(member, now, elapsedMs);
    this.#dispatch();
    if (!this.#queue.isEmpty) this.#makeRoom(now);

    if (this.#onStart || !this.#queue.isEmpty || this.#members.some(({ calls }) => calls.size > 0)) return 'working';
    if (this.#members.some(({ hold, state }) => hold ?? state === 'starting')) return 'watching';
    return this.#members.length > 0 ? 'idle' : 'stopped';
  }

  #check(member: Member<Input, Output>, now: number, elapsedMs: number): void {
    const { errorOf, startTimeoutMs = START_TIMEOUT_MS } = this.#options;
    const hold = member.worker.inspect(now);
    if (member.state === 'starting') {
      if (now - member.usedAt <= startTimeoutMs) return;
      this.#recover(member, { error: errorOf(`it did not start in ${startTimeoutMs / 1000} s`) });
      return;
    }
    // Inspecting a worker may find that it has crashed.
    if (member.state === 'ended') return;
    member.hold = hold;
    if (hold) {
      this.#checkHeld(member, hold, now, elapsedMs);
      return;
    }

    for (const [id, call] of member.calls) {
      const error = this.#deadlineError(member, id, call, now);
      if (!error) continue;
      member.abandon(id);
      call.reject(error);
    }
    if (member.calls.size > 0) member.usedAt = now;
    else if (member.isRetiring || now - member.usedAt > this.#idleLimitOf(member)) this.#remove(member);
  }

  #idleLimitOf({ wasSlowToStart }: Member<Input, Output>): number {
    if (this.#members.length > 1) return IDLE_MS.spare;
    return wasSlowToStart ? Infinity : this.#lastWorkerIdleMs;
  }

  #checkHeld(member: Member<Input, Output>, hold: Hold, now: number, elapsedMs: number): void {
    const { holder } = member;
    const heldMs = now - hold.since;
    if (holder) holder.beganAt ??= hold.since;
    this.#queue.giveBack(member.takeUnbegun());
    for (const [id, call] of member.calls) {
      if (call === holder || call.beganAt === undefined) continue;
      call.beganAt += Math.min(elapsedMs, heldMs);
      if (heldMs <= this.#restartLimitOf(call)) continue;
      member.abandon(id);
      this.#queue.add(call, 'restarted');
    }

    if (holder && hold.id !== undefined) {
      const error = this.#deadlineError(member, hold.id, holder, now);
      if (error) this.#recover(member, { error, id: hold.id });
    } else if (heldMs > (member.isRetiring ? this.#restartLimitOf(undefined) : this.#options.timeoutMs)) {
      this.#remove(member);
    }
  }

  /** Faulty calls come in groups, and each one among the restarted calls costs the rest this long. */
  #restartLimitOf(call: Call<Input, Output> | undefined): number {
    const { restartAfterMs = HELD_AFTER_MS } = this.#options;
    return call?.standing === 'restarted' ? restartAfterMs / 4 : restartAfterMs;
  }

  /** Why a call that has begun must be given up. It is first told of an aborted signal, and given time to answer. */
  #deadlineError(member: Member<Input, Output>, id: number, call: Call<Input, Output>, now: number): Error | undefined {
    const { errorOf, timeoutMs } = this.#options;
    if (call.beganAt === undefined) return undefined;
    if (now - call.beganAt > timeoutMs) {
      return errorOf(`${member.hold ? 'it ran for more than' : 'it had no answer in'} ${timeoutMs / 1000} s`);
    }
    if (!isLate(call, now)) return undefined;
    if (!member.worker.abort) return errorOf(LATE);
    if (call.abortedAt === undefined) member.worker.abort(id, call.options?.signal?.reason);
    return now - (call.abortedAt ??= now) > GRACE_MS ? errorOf(LATE) : undefined;
  }

  /** Starts a worker for the calls that none of the present ones can take. */
  #makeRoom(now: number): void {
    const [queue, members] = [this.#queue, this.#members];
    if (members.some(({ state }) => state === 'starting')) return;
    const isUrgent =
      queue.has('restarted') || (queue.has('new') && members.every((one) => one.hold ?? !one.takesNewCalls));
    if (members.length < MAX_WORKERS) {
      if (isUrgent || queue.has('isolated')) this.#addWorker();
      return;
    }
    if (!isUrgent) return;
    const heldMsOf = ({ hold }: Member<Input, Output>): number => now - (hold?.since ?? now);
    // The call that began last loses the least work.
    const [slow] = members
      .filter((one) => heldMsOf(one) > this.#restartLimitOf(one.holder))
      .sort((a, b) => heldMsOf(a) - heldMsOf(b));
    if (!slow) return;
    const holder = slow.take(slow.hold?.id);
    if (holder) queue.add(holder, 'isolated');
    this.#remove(slow);
    this.#addWorker();
  }
}

function isLate({ options, madeAt }: Pick<Call<unknown, never>, 'options' | 'madeAt'>, now: number): boolean {
  return now - madeAt > TICK_MS && (options?.signal?.aborted === true || now - madeAt > MAX_LIFE_MS);
}
