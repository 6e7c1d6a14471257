/**
 * `error` is the guest's own report, and `trap` a crash. `unfinished` says nothing about the input: the call ran out
 * of time, found no room, or lost its worker. `invalid` means that the module cannot be run at all.
 */
export type GuestFailure = 'invalid' | 'error' | 'trap' | 'unfinished';

/** The message holds none of the guest's words, since they may quote its input. Those are in `detail`. */
export class GuestError extends Error {
  override readonly name = 'GuestError';
  readonly failure: GuestFailure;
  readonly detail: string;

  constructor(failure: GuestFailure, message: string, detail = '') {
    super(message);
    this.failure = failure;
    this.detail = detail;
  }
}

export function unfinished(message: string): GuestError {
  return new GuestError('unfinished', message);
}
