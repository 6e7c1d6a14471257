/** The text of a module, and where it stands in the file that a user edits. */
export interface RegoSource {
  readonly text: string;
  /** By default `module-1.rego`, `module-2.rego` and so on. */
  readonly file?: string;
  /** How many lines of the file come before the text. */
  readonly lineOffset?: number;
  /** How far each line of the text is indented in the file, as in a YAML block. */
  readonly columnOffset?: number;
}

/** A place in a file. Lines and columns start at 1. */
export interface Location {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

export function locationText({ file, line, column }: Location): string {
  return `${file}:${line}:${column}`;
}
