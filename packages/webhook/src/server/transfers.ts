import type { FastifyReply } from 'fastify';
import { HttpError } from './http-error.ts';
import { SMALL_TRANSFER_BYTES } from './memory-budget.ts';

/** What a `Buffer` costs besides its bytes. A client can send a body one byte at a time. */
const CHUNK_OVERHEAD_BYTES = 256;

/** A reply is held as text, as bytes, and encrypted. */
const REPLY_COPIES = 3;

/**
 * Bounds the memory of all bodies that are arriving and all replies that are leaving. Fastify limits only each body,
 * so 3,300 clients that sent 256 KiB each and stalled would take over 1 GiB.
 *
 * A transfer counts for what it holds, not for what it has announced, and the oldest gives way. So a client that
 * stalls never holds up one that does not.
 */
export class Transfers {
  /** The bytes that each holds, by the function that drops it, oldest first. */
  readonly #held = new Map<() => void, number>();
  #free: number;
  readonly #onDropReply: () => void;

  constructor(capacityBytes: number, onDropReply: () => void) {
    this.#free = capacityBytes;
    this.#onDropReply = onDropReply;
  }

  /** Counts a request's body while Fastify collects it. */
  countBody(reply: FastifyReply): void {
    const body = reply.request.raw;
    let bytes = 0;
    let drop: (() => void) | undefined;
    body.on('data', (chunk: Buffer) => {
      bytes += chunk.length + CHUNK_OVERHEAD_BYTES;
      if (bytes <= SMALL_TRANSFER_BYTES || reply.sent) return;
      this.#hold((drop ??= this.#beginBody(reply)), bytes);
    });
  }

  /** Counts a reply until the client has read it. */
  countReply({ raw: response }: FastifyReply, length: number): void {
    if (length <= SMALL_TRANSFER_BYTES / REPLY_COPIES || response.req.socket.destroyed) return;
    const drop = (): void => {
      response.req.socket.destroy();
      this.#onDropReply();
    };
    response.once('close', () => this.#release(drop));
    this.#hold(drop, REPLY_COPIES * length);
  }

  #beginBody(reply: FastifyReply): () => void {
    const body = reply.request.raw;
    // On an error Fastify lets go of what it has collected, and calls the error handler.
    const drop = (): void => {
      if (!reply.sent)
        body.emit('error', new HttpError(503, 'too-slow', 'newer reviews needed the memory that this one held'));
    };
    const release = (): void => this.#release(drop);
    body.prependOnceListener('end', release).on('error', release).once('close', release);
    reply.raw.once('close', release);
    return drop;
  }

  #hold(drop: () => void, bytes: number): void {
    this.#free -= bytes - (this.#held.get(drop) ?? 0);
    this.#held.set(drop, bytes);
    for (const dropOther of this.#held.keys()) {
      if (this.#free >= 0) return;
      if (dropOther === drop) continue;
      this.#release(dropOther);
      dropOther();
    }
  }

  #release(drop: () => void): void {
    this.#free += this.#held.get(drop) ?? 0;
    this.#held.delete(drop);
  }
}
