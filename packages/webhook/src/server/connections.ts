import type { ServerResponse } from 'node:http';
import type { Server } from 'node:https';
import type { Socket } from 'node:net';
import type { Capacity } from './memory-budget.ts';

/** What the drain needs to know of the clients. */
export interface Traffic {
  /** Whether a request has begun and has no answer yet. */
  hasOpenRequests(): boolean;
  lastRequestAt(): number;
}

interface Connection {
  /** When it was opened, or began its latest request. */
  activeAt: number;
  /** The replies that it is owed, or has not read. */
  readonly replies: ServerResponse[];
}

/** A client may send its next request just before we hear that the last reply has left. */
const MAX_OPEN_REQUESTS = 2;

/**
 * Bounds the connections, and the requests on each. Node's `maxConnections` refuses the newcomer, which would let
 * stalled clients shut the API server out. Here the connection that has been inactive longest gives way.
 */
export function limitConnections(server: Server, capacity: Capacity, onDrop: () => void): Traffic {
  /** In order of arrival. A TCP socket and the TLS socket that is made of it have only their address in common. */
  const handshakes = new Map<string, Socket>();
  const connections = new Map<Socket, Connection>();
  let lastRequestAt = 0;

  function dropOldestHandshake(): void {
    const [address = '', socket] = handshakes.entries().next().value ?? [];
    handshakes.delete(address);
    socket?.destroy();
  }

  function dropLeastActive(): void {
    let found: Socket | undefined;
    let foundAt = Infinity;
    for (const [socket, { activeAt, replies }] of connections) {
      if (activeAt >= foundAt || replies.some(isBeingJudged)) continue;
      [found, foundAt] = [socket, activeAt];
    }
    if (!found) {
      dropOldestHandshake();
      return;
    }
    connections.delete(found);
    found.destroy();
  }

  server.on('connection', (socket: Socket) => {
    const address = addressOf(socket);
    handshakes.set(address, socket);
    socket.once('close', () => handshakes.get(address) === socket && handshakes.delete(address));
    if (handshakes.size > capacity.handshakes) dropOldestHandshake();
    else if (handshakes.size + connections.size > capacity.connections) dropLeastActive();
    else return;
    onDrop();
  });

  server.prependListener('secureConnection', (socket) => {
    handshakes.delete(addressOf(socket));
    connections.set(socket, { activeAt: performance.now(), replies: [] });
    socket.once('close', () => connections.delete(socket));
  });

  server.prependListener('request', ({ socket }, response) => {
    const connection = connections.get(socket);
    if (!connection) return;
    connection.activeAt = lastRequestAt = performance.now();
    response.on('close', () => connection.replies.shift());
    // Node would queue thousands of pipelined requests for a client that reads no reply. The API server never pipelines.
    if (connection.replies.push(response) > MAX_OPEN_REQUESTS) {
      connections.delete(socket);
      socket.destroy();
      onDrop();
    }
  });
  // Node's own answer to an unknown `Expect` header would be queued without being counted above.
  server.on('checkExpectation', ({ socket }) => socket.destroy());

  return {
    hasOpenRequests: () => [...connections.values()].some(({ replies }) => replies.length > 0),
    lastRequestAt: () => lastRequestAt,
  };
}

function isBeingJudged(response: ServerResponse): boolean {
  return response.req.complete && !response.writableEnded;
}

function addressOf({ localAddress, remoteAddress, remotePort }: Socket): string {
  return [localAddress, remoteAddress, remotePort].join();
}
