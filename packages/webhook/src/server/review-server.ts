import Fastify, { type FastifyError } from 'fastify';
import type { SecureContextOptions } from 'node:tls';
import { createAnswerer, type Route, type Traffic } from './answer.ts';
import { createBodyReader, DEFAULT_MAX_REVIEW_BYTES } from './body.ts';
import { validityOf, type ServingCertificate } from './certificate.ts';
import { drain } from './drain.ts';
import { listen, type Address } from './listen.ts';
import type { Logger } from './log.ts';
import type { Metrics } from './metrics.ts';

export interface ReviewServerOptions extends Address {
  readonly routes: readonly Route[];
  readonly certificate: ServingCertificate;
  readonly log: Logger;
  readonly metrics: Metrics;
  readonly maxReviewBytes?: number;
}

export interface ReviewServer {
  readonly port: number;
  /** New connections get this certificate. Open ones go on undisturbed. */
  setCertificate(certificate: ServingCertificate): void;
  /** Goes on accepting connections for `delayMs`, answers all that it has accepted, and closes. */
  drain(delayMs: number): Promise<void>;
}

/** Longer than the API server's 90 s, so that it is always the one to close an idle connection. */
const KEEP_ALIVE_MS = 120_000;
const MAX_CONNECTIONS = 4096;
const NO_QUERY = {};

export async function startReviewServer(options: ReviewServerOptions): Promise<ReviewServer> {
  const { routes, log, metrics } = options;
  let validity = validityOf(options.certificate);
  const traffic: Traffic = { draining: false, open: 0, lastRequestAt: 0 };
  const answerer = createAnswerer(log, metrics, traffic);
  const readBody = createBodyReader(options.maxReviewBytes ?? DEFAULT_MAX_REVIEW_BYTES);
  const onClose = (): void => {
    traffic.open--;
  };

  const app = Fastify({
    https: { ...secureContext(options.certificate), handshakeTimeout: 10_000, headersTimeout: KEEP_ALIVE_MS },
    keepAliveTimeout: KEEP_ALIVE_MS,
    // Node's clock for a request starts when the connection opens, and the API server pools unused ones too.
    requestTimeout: KEEP_ALIVE_MS,
    // `Deadline` reads the one parameter that there is, and only when a handler needs it.
    routerOptions: { querystringParser: () => NO_QUERY },
  });
  app.server.maxConnections = MAX_CONNECTIONS;

  // The body is read in the route, where large ones can be made to wait for room.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', (_request, _payload, done) => done(null));
  for (const route of routes) {
    app.post(route.path, (request, reply) => {
      const response = reply.hijack().raw;
      const receivedAt = (traffic.lastRequestAt = performance.now());
      traffic.open++;
      response.on('close', onClose);
      readBody(request.raw, (body) => {
        if (typeof body === 'string') answerer.review(route, body, response, receivedAt);
        else answerer.refuse(response, body);
      });
    });
  }
  app.setNotFoundHandler((request, reply) => {
    const isKnown = routes.some(({ path }) => path === request.url.split('?')[0]);
    if (isKnown) reply.raw.setHeader('allow', 'POST');
    const message = `reviews go to POST ${routes[0]?.path ?? ''}`;
    answerer.refuse(reply.hijack().raw, { status: isKnown ? 405 : 404, cause: 'not-found', message });
  });
  app.setErrorHandler((error: FastifyError, _request, reply) => {
    const status = error.statusCode ?? 500;
    const message = status === 415 ? 'the content type must be application/json' : error.message;
    answerer.refuse(reply.hijack().raw, { status, cause: 'malformed', message });
  });

  metrics.define({
    name: 'kube_usher_certificate_expiry_timestamp_seconds',
    help: 'When the certificate that is being served expires.',
    read: () => validity.to,
  });
  metrics.define({
    name: 'kube_usher_certificate_lifetime_seconds',
    help: 'How long that certificate is valid in all.',
    read: () => validity.to - validity.from,
  });

  await app.ready();
  return {
    port: await listen(app.server, options),
    setCertificate(next) {
      app.server.setSecureContext(secureContext(next));
      validity = validityOf(next);
      log.info({ expires: new Date(validity.to * 1000) }, 'serving a new certificate');
    },
    drain: (delayMs) => drain(app.server, traffic, delayMs),
  };
}

function secureContext({ cert, key }: ServingCertificate): SecureContextOptions {
  return { cert, key, minVersion: 'TLSv1.2' };
}
