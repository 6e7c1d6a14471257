import { buildReply, MalformedReviewError, parseReview } from '@kube-usher/admission-types';
import type { AdmissionRequest, Outcome } from '@kube-usher/admission-types';
import type { ServerResponse } from 'node:http';
import type { Refusal } from './body.ts';
import { Deadline, type ServerContext } from './deadline.ts';
import { messageOf, type Logger } from './log.ts';
import type { Metrics } from './metrics.ts';
import { checkShape } from './shape.ts';

export interface Route {
  readonly path: string;
  readonly type: 'mutating' | 'validating';
  readonly handle: (request: AdmissionRequest, context: ServerContext) => Outcome | Promise<Outcome>;
  /** True for a request that another route judges too. It is allowed here, and not counted again. */
  readonly isJudgedElsewhere?: (request: AdmissionRequest) => boolean;
}

/** What the drain and the answers know of each other. */
export interface Traffic {
  draining: boolean;
  /** Requests that have begun and have no answer yet. */
  open: number;
  lastRequestAt: number;
}

export interface Answerer {
  review(route: Route, body: string, response: ServerResponse, receivedAt: number): void;
  refuse(response: ServerResponse, refusal: Refusal): void;
}

const JSON_TYPE = 'application/json';
/** The API server shows the user the body of a failed call only when it is text. */
const TEXT_TYPE = 'text/plain; charset=utf-8';

const LOG_LINES_PER_SECOND = 20;

export function createAnswerer(log: Logger, metrics: Metrics, traffic: Traffic): Answerer {
  const mayLog = limitPerSecond(LOG_LINES_PER_SECOND);

  function send(response: ServerResponse, status: number, type: string, body: string): void {
    const headers = ['content-type', type, 'content-length', String(Buffer.byteLength(body))];
    if (traffic.draining) headers.push('connection', 'close');
    response.writeHead(status, headers).end(body);
  }

  function refuse(response: ServerResponse, { status, cause, message }: Refusal): void {
    metrics.countRefusal(cause);
    if (mayLog()) log.warn({ status, cause }, `refused a request: ${message}`);
    send(response, status, TEXT_TYPE, `${message}\n`);
  }

  function review(route: Route, body: string, response: ServerResponse, receivedAt: number): void {
    const refusal = checkShape(body);
    if (refusal) {
      refuse(response, refusal);
      return;
    }
    let request: AdmissionRequest;
    try {
      request = parseReview(body);
    } catch (error) {
      const message = error instanceof MalformedReviewError ? error.message : 'the body cannot be parsed';
      refuse(response, { status: 400, cause: 'malformed', message });
      return;
    }
    if (route.isJudgedElsewhere?.(request)) {
      send(response, 200, JSON_TYPE, buildReply(request, { verdict: 'allowed' }));
      return;
    }

    const deadline = new Deadline(response.req.url ?? '', receivedAt);
    const exchange = { route, request, response, receivedAt, deadline };
    try {
      const result = route.handle(request, deadline);
      if (isPromise(result)) awaitOutcome(exchange, result);
      else answer(exchange, result);
    } catch (error) {
      fail(exchange, 'handler', error);
    }
  }

  function awaitOutcome(exchange: Exchange, pending: Promise<Outcome>): void {
    const { deadline, response } = exchange;
    const giveUp = (reason: string, message: string): void => {
      if (response.headersSent) return;
      fail(exchange, reason, message);
      deadline.abandon();
    };
    deadline.onExpiry(() => giveUp('timeout', 'it had no answer before the deadline'));
    response.once('close', () => giveUp('caller-left', 'the caller left before the answer'));
    pending
      .then((outcome) => answer(exchange, outcome))
      .catch((error: unknown) => fail(exchange, isTimeout(error) ? 'timeout' : 'handler', error));
  }

  function answer({ route, request, response, receivedAt, deadline }: Exchange, outcome: Outcome): void {
    if (response.headersSent) return;
    checkOutcome(route, outcome);
    const reply = buildReply(request, outcome);
    deadline.release();
    metrics.countReview(outcome, request.dryRun === true, (performance.now() - receivedAt) / 1000);
    send(response, 200, JSON_TYPE, reply);
  }

  /** Our own failure is a 500 and never a denial, so that the `failurePolicy` decides. */
  function fail({ request, response, receivedAt, deadline }: Exchange, reason: string, error: unknown): void {
    if (response.headersSent) return;
    deadline.release();
    metrics.countFailure(reason, request.dryRun === true, (performance.now() - receivedAt) / 1000);
    const { uid, operation, namespace, name, kind } = request;
    const subject = { uid, operation, kind: kind.kind, namespace, objectName: name };
    if (mayLog()) log.error({ ...subject, reason, err: error }, 'a review failed');
    send(response, 500, TEXT_TYPE, `the webhook failed: ${messageOf(error)}\n`);
  }

  return { review, refuse };
}

interface Exchange {
  readonly route: Route;
  readonly request: AdmissionRequest;
  readonly response: ServerResponse;
  readonly receivedAt: number;
  readonly deadline: Deadline;
}

/** Types say this too, but a handler in plain JavaScript that returns `{ allowed: false }` must not be an allow. */
function checkOutcome(route: Route, outcome: Outcome | undefined): void {
  const verdict = outcome?.verdict;
  if (verdict === 'allowed' || verdict === 'denied') return;
  if (verdict !== 'patched') throw new Error('the handler must return allow(), deny() or patch()');
  if (route.type === 'validating') throw new Error('a validating handler cannot return a patch');
}

function isPromise(result: Outcome | Promise<Outcome>): result is Promise<Outcome> {
  return typeof (result as Partial<Promise<Outcome>> | undefined)?.then === 'function';
}

function isTimeout(error: unknown): boolean {
  const { name, cause } = (error ?? {}) as { name?: unknown; cause?: { name?: unknown } | null };
  return name === 'TimeoutError' || cause?.name === 'TimeoutError';
}

/** A fault that hits every review would otherwise spend the process on its log. The metrics still count them all. */
function limitPerSecond(limit: number): () => boolean {
  let second = 0;
  let count = 0;
  return () => {
    const now = Math.floor(performance.now() / 1000);
    count = now === second ? count + 1 : 1;
    second = now;
    return count <= limit;
  };
}
