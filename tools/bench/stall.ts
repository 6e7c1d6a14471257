// The validator's peak memory while clients stall in each way, and whether honest reviews are answered meanwhile.
// `node tools/bench/stall.ts [PATTERN]` runs the cases whose names match.
import { toJson } from '@kube-usher/admission-types';
import { callHttps, type WebhookProcess } from '@kube-usher/testing';
import { once } from 'node:events';
import { createConnection, type Socket } from 'node:net';
import { connect, createSecureContext } from 'node:tls';
import { variedReviews, withKibibytes } from './reviews.ts';
import { memoryOf, startApp } from './servers.ts';
import { printTable } from './table.ts';

const KIB = 1024;
/** More than the 4,096 that the server keeps. */
const TOO_MANY = 4400;

const headOf = (length: number, more = ''): string =>
  `POST /validate HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\n${more}content-length: ${length}\r\n\r\n`;
const headers = Array.from({ length: 90 }, (_, at) => `x${at}: ${'a'.repeat(160)}\r\n`).join('');
const part = (bytes: number, more?: string): string => headOf(16_000_000, more) + ' '.repeat(bytes);

// A reply repeats the review's uid, so a long one makes a long reply.
const echoed = toJson(variedReviews(1)[0]).replace('"uid":"', `"uid":"${'a'.repeat(8 * KIB * KIB)}`);

/** TLS records that hold all but the end of a ClientHello of 128 KiB. */
const record = (body: Buffer): Buffer => Buffer.concat([Buffer.from([22, 3, 1, 0x40, 0]), body], 5 + 16 * KIB);
const hello = Buffer.concat([[1, 2, 0, 0], [], [], [], [], [], [], []].map((start) => record(Buffer.from(start))));

const CASES: Record<string, { clients: number; sends: string | Buffer }> = {
  '256 KiB of a body': { clients: 3300, sends: part(256 * KIB) },
  Nothing: { clients: TOO_MANY, sends: '' },
  '15 KiB each of headers and body': { clients: TOO_MANY, sends: part(15 * KIB, headers) },
  '15 KiB of headers, 256 KiB of a body': { clients: TOO_MANY, sends: part(256 * KIB, headers) },
  'A whole body of 256 KiB, then headers and 15 KiB': {
    clients: TOO_MANY,
    sends: headOf(256 * KIB) + ' '.repeat(256 * KIB) + part(15 * KIB, headers),
  },
  '15 MiB of a body': { clients: 100, sends: part(15 * KIB * KIB) },
  'Most of a TLS handshake': { clients: TOO_MANY, sends: hello },
  'A review, and reads none of 8 MiB': { clients: 60, sends: headOf(Buffer.byteLength(echoed)) + echoed },
};

async function stall({ url, ca }: WebhookProcess, clients: number, sends: string | Buffer): Promise<Socket[]> {
  const address = { host: '127.0.0.1', port: Number(new URL(url).port) };
  const secureContext = createSecureContext({ ca });
  const [isTls, bytes] = [typeof sends === 'string', Buffer.from(sends)];
  const sockets: Socket[] = [];
  while (sockets.length < clients) {
    const socket = (isTls ? connect({ ...address, secureContext }) : createConnection(address)).on(
      'error',
      () => undefined,
    );
    sockets.push(socket);
    await once(socket, isTls ? 'secureConnect' : 'connect');
    await new Promise((resolve) => socket.write(bytes, resolve));
  }
  return sockets;
}

const honest = [variedReviews(1)[0], variedReviews(1, withKibibytes(3 * KIB))[0]].map((review) => toJson(review));
const pattern = new RegExp(process.argv[2] ?? '');
const rows = [];
for (const [name, { clients, sends }] of Object.entries(CASES).filter(([name]) => pattern.test(name))) {
  const server = await startApp('validator', ['--config=examples/reference/config']);
  try {
    const sockets = await stall(server, clients, sends);
    const answers = [];
    for (const body of honest) {
      const call = callHttps(
        server.url,
        { method: 'POST', ca: server.ca, agent: false, signal: AbortSignal.timeout(10_000) },
        body,
      );
      answers.push(await call.then(({ status }) => status).catch(() => 'failed'));
    }
    rows.push({
      'Each client sends': name,
      Clients: clients,
      'Peak MiB': memoryOf(server.pid),
      'Reviews of 6 KiB and 3 MiB': answers.join(', '),
    });
    for (const socket of sockets) socket.destroy();
  } finally {
    await server.stop();
  }
}
printTable(rows);
