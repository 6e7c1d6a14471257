import { describeSyntaxError, KUBECTL_YAML } from '@kube-usher/documents';
import { parseDocument, type Document } from 'yaml';
import { TemplateError } from './errors.ts';
import type { Piece } from './program.ts';
import { MARKER_END, MARKER_START } from './syntax.ts';

/** A rendering's YAML, with a numbered marker in the place of each value. */
export interface Skeleton {
  readonly document: Document.Parsed;
  readonly length: number;
  /** The piece behind each marker. */
  readonly holes: readonly Piece[];
  /** The template's line for an offset in the rendered text. */
  lineAt(offset: number): number;
  /** Whether a block wrote the text at this offset. */
  isConditional(offset: number): boolean;
}

/** Splits text so that its odd parts are the numbers of its markers. */
export function splitMarkers(text: string): string[] {
  return text.split(new RegExp(`${MARKER_START}(\\d+)${MARKER_END}`));
}

export function parseSkeleton(pieces: readonly Piece[]): Skeleton {
  const holes: Piece[] = [];
  const starts: number[] = [];
  const parts: string[] = [];
  let length = 0;
  for (const piece of pieces) {
    const own = piece.text ?? `${MARKER_START}${holes.push(piece) - 1}${MARKER_END}`;
    const isLineStart = parts.at(-1)?.endsWith('\n') ?? true;
    const part = (isLineStart ? piece.indent : '') + own.replace(/\n(?=[^])/g, `\n${piece.indent}`);
    starts.push(length);
    parts.push(part);
    length += part.length;
  }

  const indexAt = (offset: number): number => starts.findLastIndex((start) => start <= offset);
  const lineAt = (offset: number): number => {
    const index = indexAt(offset);
    const before = parts[index]?.slice(0, offset - (starts[index] ?? 0)) ?? '';
    return (pieces[index]?.line ?? 1) + before.split('\n').length - 1;
  };

  // The builder finds keys that stand twice, since it must do so for those that values give anyway.
  const text = parts.join('');
  const document = parseDocument(text, { ...KUBECTL_YAML, uniqueKeys: false, prettyErrors: false });
  const [error] = document.errors;
  if (error) {
    const cause = error.code === 'MULTIPLE_DOCS' ? 'a template is one YAML document' : describeSyntaxError(error, text);
    throw new TemplateError(lineAt(error.pos[0]), `not valid YAML: ${cause}`);
  }
  return {
    document,
    length,
    holes,
    lineAt,
    isConditional: (offset) => pieces[indexAt(offset)]?.isConditional === true,
  };
}
