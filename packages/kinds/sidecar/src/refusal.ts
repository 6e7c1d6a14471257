/** A mistake of the Pod's author, or of its namespace's. It becomes a denial, so its message says how to mend it. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  readonly reason: RefusalReason;

  constructor(reason: RefusalReason, message: string) {
    super(message);
    this.reason = reason;
  }
}

export type RefusalReason =
  'unknown-sidecar' | 'bad-parameter' | 'bad-override' | 'template-value' | 'volume-conflict' | 'match-condition-error';

/** A user's text in a message: quoted, on one line, and short. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 77)}...` : text);
}
