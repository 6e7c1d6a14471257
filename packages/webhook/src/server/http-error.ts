/** Why a request gets no review. */
export class HttpError extends Error {
  readonly statusCode: number;
  /** The `cause` in the metric of refused requests. */
  readonly label: 'malformed' | 'too-large' | 'too-slow' | 'not-found' | 'overloaded';

  constructor(statusCode: number, label: HttpError['label'], message: string) {
    super(message);
    this.statusCode = statusCode;
    this.label = label;
  }
}
