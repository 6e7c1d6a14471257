import type { Server } from 'node:https';
import { Server as NetServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Traffic } from './connections.ts';
import { MAX_TIMEOUT_MS } from './deadline.ts';

/** A connection that has had no request for this long is unlikely to have one on its way. */
const QUIET_MS = 1000;

/**
 * The API server does not retry a review, and a connection that we close while it is sending one is a failed call.
 * So each answer asks the client to close, and we close only what is still there when all is quiet. Fastify's
 * own `close` would drop idle connections at once, and answer 503 on the others.
 */
export async function drain(server: Server, traffic: Traffic, delayMs: number): Promise<void> {
  // New connections keep coming until every API server has heard that this replica is going.
  await sleep(delayMs);

  // The HTTP server's own `close` would drop idle connections at once.
  const closed = new Promise<boolean>((resolve) => NetServer.prototype.close.call(server, () => resolve(true)));
  const closedAt = performance.now();
  const isBusy = (): boolean =>
    traffic.hasOpenRequests() || performance.now() - Math.max(closedAt, traffic.lastRequestAt()) < QUIET_MS;
  while (isBusy() && performance.now() - closedAt < MAX_TIMEOUT_MS) {
    if (await Promise.race([closed, sleep(50, false)])) break;
  }
  server.close().closeAllConnections();
}
