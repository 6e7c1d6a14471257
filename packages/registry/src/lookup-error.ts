/** Why a look-up failed, in words for the Pod's author. It quotes no credential and no response body. */
export class LookupError extends Error {
  override readonly name = 'LookupError';
  /**
   * How long to wait before asking again. It is set when the failure says nothing about the tag: the registry was silent,
   * said "not now", or refused credentials that may have just expired.
   */
  readonly retryInMs: number | undefined;

  constructor(message: string, retryInMs?: number) {
    super(message);
    this.retryInMs = retryInMs;
  }
}

const MIN_PAUSE_MS = 2000;
const MAX_PAUSE_MS = 60_000;

export function unreachable(message: string, retryAfter = ''): LookupError {
  const asked = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return new LookupError(message, Math.min(Math.max(asked || 0, MIN_PAUSE_MS), MAX_PAUSE_MS));
}
