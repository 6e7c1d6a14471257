// A review that is past a limit gets a verdict all the same. An HTTP error would leave the decision to the
// `failurePolicy`, so whoever writes a large object could get it through an entry that fails open.
import { allow, buildReply, deny } from '@kube-usher/admission-types';
import type { IncomingMessage } from 'node:http';

/** How the API server begins a review. Nothing that a user wrote comes before the uid. */
const START = /^\{(?:"(?:kind|apiVersion)":"[\w./]{1,32}",){2}"request":\{"uid":"([\w-]{1,64})"/;
const START_BYTES = 256;
/** The API server sends the start of the body along with the headers. */
const START_WAIT_MS = 1000;

/** The reply to a review that begins with `text`. Undefined if the API server would not have begun it so. */
export function replyToTooLarge(text: string, cause: string, isAdvisory = false): string | undefined {
  const uid = START.exec(text)?.[1];
  if (uid === undefined) return undefined;
  const message = `the request cannot be judged, because ${cause}`;
  const outcome = isAdvisory
    ? allow({ warnings: [message], auditAnnotations: { skipped: 'too-large' } })
    : deny(message, { code: 413 });
  // The operation matters only to a patch.
  return buildReply({ uid, operation: 'UPDATE' }, outcome);
}

/** Reads the start of a body that is refused for its stated length, and discards the rest. */
export function readStart(request: IncomingMessage): Promise<string> {
  return new Promise((resolve) => {
    let text = '';
    const timer = setTimeout(finish, START_WAIT_MS).unref();
    function onData(chunk: Buffer | string): void {
      text += typeof chunk === 'string' ? chunk.slice(0, START_BYTES) : chunk.toString('latin1', 0, START_BYTES);
      if (text.length >= START_BYTES) finish();
    }
    function finish(): void {
      clearTimeout(timer);
      request.off('data', onData).resume();
      resolve(text);
    }
    request.on('data', onData);
  });
}
