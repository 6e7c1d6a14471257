/** The template itself is wrong. `line` counts from its first line. */
export class TemplateError extends Error {
  override readonly name: string = 'TemplateError';
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

/** The template is sound, and a value that it was given is missing or does not fit. */
export class TemplateValueError extends TemplateError {
  override readonly name = 'TemplateValueError';
}
