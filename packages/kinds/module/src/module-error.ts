export interface ModuleOptions {
  /** Hears what a Module logs and prints. The text may quote the object, so the servers do not listen. */
  readonly onOutput?: (document: string, text: string) => void;
}

/** A module's answer cannot be used. The message is safe to log, and the detail is not. */
export class AnswerError extends Error {
  readonly detail: string;

  constructor(message: string, detail = '') {
    super(message);
    this.detail = detail;
  }
}

/** A module failed to judge a request. The message is safe to log. */
export class ModuleError extends Error {
  override readonly name = 'ModuleError';
  /** The module's own words, which may quote the object. For a terminal, never for a log. */
  readonly detail: string;

  constructor(document: string, cause: string, detail = '') {
    super(`${document} failed: ${cause}`);
    // Not enumerable, so that printing the error does not show it.
    this.detail = detail;
    Object.defineProperty(this, 'detail', { enumerable: false });
  }
}
