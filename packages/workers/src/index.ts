export { Pool, type PoolOptions } from './pool.ts';
export type { CallOptions } from './queue.ts';
export { HELD_AFTER_MS, type Crash, type Hold, type Task, type Worker, type WorkerListener } from './worker.ts';
