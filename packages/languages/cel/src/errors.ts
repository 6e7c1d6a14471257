/** An expression that cannot be used. The message gives the cause and its place in the expression. */
export class CompileError extends Error {
  override readonly name = 'CompileError';
}

/** An expression has no value for this request. Messages are Kubernetes' own where that is practical. */
export class EvaluationError extends Error {
  override readonly name: string = 'EvaluationError';

  constructor(message: string) {
    // CEL makes and discards errors in its ordinary course, and a stack trace is most of their cost.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(message);
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Unlike other errors, this one is not absorbed by `||`, `&&`, `all` or `exists`. */
export class CostLimitError extends EvaluationError {
  override readonly name = 'CostLimitError';

  constructor() {
    super('operation cancelled: actual cost limit exceeded');
  }
}

/** Refuses the expression being compiled. `at` is an offset into its text. */
export type Refuse = (message: string, at: number) => never;

export function refuser(source: string): Refuse {
  return (message, at) => {
    const lines = source.slice(0, at).split('\n');
    const column = `column ${(lines.at(-1)?.length ?? 0) + 1}`;
    const place = source.trimEnd().includes('\n') ? `line ${lines.length}, ${column}` : column;
    const near = /^.*/.exec(source.slice(at, at + 40))?.[0].trim();
    throw new CompileError(`${message}, at ${place} of the expression${near ? `: ${near}` : ''}`);
  };
}

export function fail(message: string): never {
  throw new EvaluationError(message);
}

export function noSuchOverload(): never {
  return fail('no such overload');
}
