import type { IncomingMessage } from 'node:http';
import { createRoom } from './room.ts';

/** Two objects of 3 MiB, with room for JSON escapes and for what earlier webhooks added. */
export const DEFAULT_MAX_REVIEW_BYTES = 16 * 1024 * 1024;

/** A body up to this size, as nearly all are, never waits. */
const SMALL_BYTES = 64 * 1024;

/** Why a request gets no review. `cause` is a metric label. */
export interface Refusal {
  readonly status: number;
  readonly cause: string;
  readonly message: string;
}

export type BodyReader = (request: IncomingMessage, done: (body: string | Refusal) => void) => void;

/**
 * Reads bodies of up to `maxBytes`. Large ones share room for two of that size, and the rest wait unread, so memory
 * does not grow with the number of clients.
 */
export function createBodyReader(maxBytes: number): BodyReader {
  const reserve = createRoom(2 * maxBytes);
  const tooLarge = { status: 413, cause: 'too-large', message: `the review is larger than ${maxBytes} bytes` };
  const tooSlow = { status: 408, cause: 'too-slow', message: 'the review arrived too slowly while others waited' };

  return (request, done) => {
    const declared = Number(request.headers['content-length'] ?? maxBytes);
    if (declared > maxBytes) {
      done(tooLarge);
      return;
    }

    const chunks: Buffer[] = [];
    let length = 0;
    let release: (() => void) | undefined;
    const finish = (body: string | Refusal): void => {
      // What is left of a refused body flows on and is dropped, so that its sender gets to read the refusal.
      request.off('data', onData).off('end', onEnd);
      chunks.length = 0;
      release?.();
      done(body);
    };
    const onEnd = (): void => finish(String(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks, length)));
    const onData = (chunk: Buffer): void => {
      chunks.push(chunk);
      length += chunk.length;
      if (length > maxBytes) {
        finish(tooLarge);
        return;
      }
      if (length <= SMALL_BYTES || release) return;
      request.pause();
      release = reserve({
        bytes: declared,
        received: () => length,
        admit: () => request.resume(),
        evict: () => finish(tooSlow),
      });
      request.once('close', release);
    };
    request.on('data', onData).on('end', onEnd);
  };
}
