/** The API server's time, as the `Date` headers of its answers tell it. */
export class ServerClock {
  /** The least and the most that its time can be ahead of `performance.now()`, which no one resets. */
  #offset = { least: -Infinity, most: Infinity };

  /** A header states whole seconds, of some moment between `sentAt` and now. */
  observe(header: string | undefined, sentAt: number): void {
    const stated = Date.parse(header ?? '');
    if (!Number.isNaN(stated)) this.#offset = { least: stated - performance.now(), most: stated + 1000 - sentAt };
  }

  /** Our own clock is finer, so it counts for as long as the last answer does not contradict it. */
  now(): number {
    const elapsed = performance.now();
    return Math.floor(Math.min(Math.max(Date.now(), elapsed + this.#offset.least), elapsed + this.#offset.most));
  }
}
