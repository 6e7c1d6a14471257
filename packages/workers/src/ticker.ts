export const TICK_MS = 20;
const IDLE_TICK_MS = 1000;
/** Ticks stay quick for this long after `wake`, which is enough to notice code that holds its worker. */
const AWAKE_MS = 200;

/** `working` keeps the process alive, which workers never do. `watching` ticks as quickly, but does not. */
export type Pace = 'working' | 'watching' | 'idle' | 'stopped';

/** Calls `tick` at the pace that it last returned. */
export class Ticker {
  readonly #tick: (now: number, elapsedMs: number) => Pace;
  #timer: NodeJS.Timeout | undefined;
  #isQuick = false;
  #wokenAt = 0;

  constructor(tick: (now: number, elapsedMs: number) => Pace) {
    this.#tick = tick;
  }

  wake(pace: 'working' | 'watching'): void {
    this.#wokenAt = performance.now();
    if (!this.#isQuick) this.#schedule(pace);
    else if (pace === 'working') this.#timer?.ref();
  }

  stop(): void {
    this.#schedule('stopped');
  }

  #schedule(pace: Pace): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#isQuick = pace === 'working' || pace === 'watching';
    if (pace === 'stopped') return;
    const scheduledAt = performance.now();
    const timer = setTimeout(
      () => {
        const now = performance.now();
        // Timers run before input is read. A worker is judged only after all that it has said by now has been heard.
        setImmediate(() => {
          if (this.#timer !== timer) return;
          const next = this.#tick(now, now - scheduledAt);
          this.#schedule(next === 'idle' && now - this.#wokenAt < AWAKE_MS ? 'watching' : next);
        });
      },
      this.#isQuick ? TICK_MS : IDLE_TICK_MS,
    );
    this.#timer = pace === 'working' ? timer : timer.unref();
  }
}
