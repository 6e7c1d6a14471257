import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { messageOf } from './log.ts';

export interface Address {
  /** Left out, every interface: IPv6 and IPv4 where the machine has both. */
  readonly host?: string;
  /** Zero picks a free port. */
  readonly port: number;
}

/** Several API servers may each open hundreds of connections at once. */
const BACKLOG = 2048;

/** Resolves to the port. */
export async function listen(server: Server, { host, port }: Address): Promise<number> {
  try {
    await once(server.listen({ host, port, backlog: BACKLOG }), 'listening');
  } catch (cause) {
    throw new Error(`cannot listen on port ${port}: ${messageOf(cause)}`, { cause });
  }
  return (server.address() as AddressInfo).port;
}
