import { toJson } from '@kube-usher/admission-types';
import { createAuthority, issueCertificate } from '@kube-usher/cluster';
import { callHttps, reviewFor } from '@kube-usher/testing';
import { once } from 'node:events';
import { Agent } from 'node:https';
import { connect } from 'node:tls';
import { createLogger, createMetrics, startReviewServer } from './index.ts';

export const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web', annotations: { token: 's3cr3t' } } };

export async function newCertificate() {
  const validity = { lifetimeMs: 86_400_000 };
  const authority = await createAuthority('test', validity);
  return { ca: authority.cert, ...(await issueCertificate(authority, ['127.0.0.1'], validity)) };
}

export function headOf(length) {
  const framing = length === undefined ? 'transfer-encoding: chunked' : `content-length: ${length}`;
  return `POST /review HTTP/1.1\r\nhost: x\r\ncontent-type: application/json\r\n${framing}\r\n\r\n`;
}

/** A server on loopback, with its log and metrics at hand. */
export async function serve(handle, { type = 'mutating', ...options } = {}) {
  const certificate = await newCertificate();
  const logged = [];
  const log = createLogger('test', 'info', { write: (line) => logged.push(line) });
  const metrics = createMetrics();
  const routes = [{ path: '/review', type, handle }];
  const server = await startReviewServer({ host: '127.0.0.1', port: 0, routes, certificate, log, metrics, ...options });
  const agent = new Agent({ ca: certificate.ca, keepAlive: true });
  const post = (body, path = '/review', more = {}) =>
    callHttps(`https://127.0.0.1:${server.port}${path}`, { method: 'POST', agent, ...more }, body);
  const sockets = [];
  async function open() {
    const socket = connect({ host: '127.0.0.1', port: server.port, ca: certificate.ca }).on('error', () => {});
    sockets.push(socket);
    await once(socket, 'secureConnect');
    socket.received = '';
    return socket.on('data', (data) => (socket.received += data));
  }
  return {
    ...server,
    logged,
    metrics,
    post,
    review: (fields, query = '', object = pod) => post(toJson(reviewFor(object, fields)), `/review${query}`),
    ca: certificate.ca,
    open,
    /** Sends the head of a request, and leaves the body to the test. */
    async begin(length) {
      const socket = await open();
      socket.write(headOf(length));
      return socket;
    },
    async stop() {
      agent.destroy();
      for (const socket of sockets) socket.destroy();
      await server.drain(0);
    },
  };
}
