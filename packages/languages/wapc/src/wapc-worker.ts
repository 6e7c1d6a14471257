// A worker thread's entry point. A bundle needs it as a second entry, under this name, beside its other files.
import { parentPort, workerData } from 'node:worker_threads';
import { instantiate, type Instance } from './instance.ts';
import { STOPPED, type Answers, type CallMessage, type WorkerData, type WorkerMessage } from './messages.ts';

/** No answer waits longer than this for later calls of its batch to begin. */
const SLICE_MS = 5;
/** The collector is in no hurry to free a discarded instance's memory, whereas ending the thread frees it at once. */
const MAX_DISCARDED_BYTES = 16 * 1024 * 1024;

const data = workerData as WorkerData;
const send = (message: WorkerMessage): void => parentPort?.postMessage(message);

function build(): Instance | undefined {
  const built = instantiate(data);
  send('call' in built ? 'ready' : built);
  return 'call' in built ? built : undefined;
}

function answer({ call, memoryBytes }: Instance, batch: readonly CallMessage[]): Answers {
  const end = performance.now() + SLICE_MS;
  const results = [];
  for (const [index, message] of batch.entries()) {
    const { mustBeReplaced, ...one } = call(...message);
    results.push(one);
    if (mustBeReplaced) return { results, next: memoryBytes() > MAX_DISCARDED_BYTES ? 'new worker' : 'new instance' };
    if (index + 1 === batch.length || performance.now() > end) break;
    if (Atomics.compareExchange(data.progress, 0, index, index + 1) === STOPPED) break;
  }
  return { results, next: 'same instance' };
}

let instance = build();
parentPort?.on('message', (batch: CallMessage[]) => {
  if (!instance) return;
  const answers = answer(instance, batch);
  Atomics.store(data.progress, 0, STOPPED);
  send(answers);
  if (answers.next === 'new instance') instance = build();
});
