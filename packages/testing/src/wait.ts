import { setTimeout as sleep } from 'node:timers/promises';

/** Calls `attempt` until it stops throwing, and returns its value. Past the time limit, its last error is thrown. */
export async function eventually<T>(attempt: () => T | Promise<T>, timeoutMs = 60_000): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await sleep(100);
    }
  }
}
