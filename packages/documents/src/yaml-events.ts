import { MAX_NESTING } from '@kube-usher/admission-types';
import { EVENT_ID, parseEvents, SCALAR_STYLE, YAMLException, type Event } from 'js-yaml';
import { indentLooseLines } from './loose-indentation.ts';

/** A mistake in YAML text. The caller knows the file, and turns the offset into a line. */
export class YamlError extends Error {
  override readonly name = 'YamlError';
  readonly offset: number;

  constructor(message: string, offset: number) {
    super(message);
    this.offset = offset;
  }
}

export interface Events {
  readonly events: readonly Event[];
  /** The text that the events' offsets refer to. */
  readonly text: string;
  readonly originalOffset: (offset: number) => number;
}

export const TOO_DEEP = `the document is nested more than ${MAX_NESTING} levels deep`;
const CLOSING: Readonly<Record<string, string>> = { '[': ']', '{': '}' };

function tryParsing(text: string): Event[] | YAMLException {
  try {
    // js-yaml also counts a scalar, and a key that it tries to read, as a level.
    return parseEvents(text, { maxDepth: MAX_NESTING + 2 });
  } catch (error) {
    if (error instanceof YAMLException) return error;
    throw error;
  }
}

/** js-yaml's events for text that kubectl would take. Throws `YamlError`. */
export function readEvents(given: string): Events {
  const strict = tryParsing(given);
  if (Array.isArray(strict)) return { events: strict, text: given, originalOffset: (offset) => offset };

  const { text, originalOffset, unclosed } = indentLooseLines(given);
  const loose = text.length === given.length ? strict : tryParsing(text);
  if (Array.isArray(loose)) return { events: loose, text, originalOffset };

  const offset = originalOffset(loose.mark?.position ?? 0);
  // What is never closed shows only further on, where the reader would look in vain.
  if (unclosed === undefined || (given.lastIndexOf('\n', offset - 1) < unclosed && offset < given.length)) {
    throw explain(loose.reason, given, offset);
  }
  const opening = given.charAt(unclosed);
  throw explain(`this ${opening} has no closing ${CLOSING[opening] ?? opening}`, given, unclosed);
}

/** Where a node starts in the text as it was given. An empty value has no place. */
export function offsetOfEvent({ events, originalOffset }: Events, index: number): number | undefined {
  const event = events[index];
  if (event && 'start' in event) return originalOffset(event.start);
  if (event?.type === EVENT_ID.ALIAS) return originalOffset(event.anchorStart);
  if (event?.type !== EVENT_ID.SCALAR || event.valueStart < 0) return undefined;
  // Just before the content is the opening quote, or the end of the line with `|` or `>`.
  return originalOffset(event.valueStart - (event.style === SCALAR_STYLE.PLAIN ? 0 : 1));
}

/** The start of the line that holds an offset. */
function lineStart(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
}

/** js-yaml's reason, or the cause where that is something which came along when the text was pasted. */
function explain(reason: string, text: string, offset: number): YamlError {
  if (reason.startsWith('nesting exceeded')) return new YamlError(TOO_DEEP, offset);
  // A line that is no `key: value` runs on into the next line, and js-yaml stops at that one's first colon.
  const start = lineStart(text, offset);
  const before = lineStart(text, text.slice(0, start).trimEnd().length);
  const hasRunOn =
    reason.includes('a multiline key') ||
    (before < start && text.charAt(offset) === ':' && !/:[ \t\n]/.test(text.slice(before, offset)));
  const at = hasRunOn ? before : start;
  const [line = ''] = text.slice(at).split('\n', 1);
  if (line.includes('\u00A0')) {
    return new YamlError('this line has a no-break space, which YAML does not take for a space', at);
  }
  if (line.startsWith('```')) return new YamlError('this line is a Markdown fence; remove it', at);
  return hasRunOn ? new YamlError("a key needs ':' and a space after it", at) : new YamlError(reason, offset);
}
