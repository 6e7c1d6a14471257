// YAML wants the later lines of a quoted string, `[…]` or `{…}` indented beyond their key. kubectl does not, and
// published policies rely on that for their long expressions. js-yaml has no option for it, so those lines are indented
// before it reads them. White space at the start of such a line has no meaning, so no value changes.

import { countUpTo } from './text.ts';

export interface Indented {
  readonly text: string;
  /** For an offset into `text`, the offset into the text as it was given. */
  readonly originalOffset: (offset: number) => number;
  /** The offset, as given, of a quote or bracket that is never closed. Nothing after it is indented. */
  readonly unclosed: number | undefined;
}

interface Insertion {
  readonly at: number;
  readonly spaces: number;
  readonly startsLine: boolean;
}

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(`(?:${patterns.map(({ source }) => source).join('|')})`, 'y');
}

const DOCUMENT_MARKER = /(?:---|\.\.\.)(?![^ \t\n])[ \t]*/y;
const SPACES = / */y;
const BLANK_REST = /[ \t]*(?:#[^\n]*)?(?![^\n])/y;
const QUOTED = anyOf(/"[^"\\]*(?:\\[^][^"\\]*)*"/, /'[^']*(?:''[^']*)*'/);
/** An anchor, a tag, both or neither. */
const PROPERTIES = /(?:[&!][^ \t\n]*(?![^ \t\n])[ \t]*){0,2}/y;
const KEY = anyOf(/"(?:[^"\\\n]|\\.)*"[ \t]*/, /'(?:[^'\n]|'')*'[ \t]*/, /[^ \t\n"'[{|>#&!](?:[^\n#]|(?<![ \t])#)*?/);
/** `- `, `? `, `: ` or a key with its colon. What belongs to the entry is indented beyond its start. */
const ENTRY = new RegExp(`(?:[-?:]|${PROPERTIES.source}${KEY.source}:)(?![^ \\t\\n])[ \\t]*`, 'y');
/** What can stand within brackets, but for a quoted string. */
const FLOW_TOKEN = anyOf(
  /[ \t\n]+|#[^\n]*/,
  // As in JSON, a colon after a quote or a bracket needs no space.
  /[[\]{},]|[:?](?=[ \t\n[\]{},])|:(?<=["'\]}] *:)/,
  /[&!*][^ \t\n[\]{},]*/,
  // A scalar without quotes ends at a bracket, a comma, a colon that ends a key, or a comment.
  /[^](?:[^[\]{},:#]+|:(?![ \t\n[\]{},])|(?<![ \t\n])#)*/,
);

/** Where a match that starts at `at` ends. */
function endOf(pattern: RegExp, text: string, at: number): number | undefined {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : undefined;
}

function nextLine(text: string, at: number): number {
  return text.indexOf('\n', at) + 1 || text.length;
}

/** The end of the quoted string or the brackets at `start`, or else the place of what is never closed. */
function scanFlow(text: string, start: number): { end: number } | { unclosed: number } {
  let [at, depth] = [start, 0];
  do {
    const character = text.charAt(at);
    const isQuote = character === '"' || character === "'";
    const end = endOf(isQuote ? QUOTED : FLOW_TOKEN, text, at);
    if (end === undefined) return { unclosed: isQuote ? at : start };
    if (character === '[' || character === '{') depth++;
    if (character === ']' || character === '}') depth--;
    at = end;
  } while (depth > 0);

  // A quote that is left open finds its partner in another value, or in another document.
  const span = text.slice(start, at);
  const hasStrayed = span.includes('\n') && endOf(BLANK_REST, text, at) === undefined;
  return hasStrayed || /\n(?:---|\.\.\.)\s/.test(span) ? { unclosed: start } : { end: at };
}

export function indentLooseLines(text: string): Indented {
  try {
    const { insertions, unclosed } = findLooseLines(text);
    return { ...insert(text, insertions), unclosed };
  } catch (error) {
    // A pattern runs out of stack on a scalar with millions of escapes. Such text must be indented as YAML demands.
    if (error instanceof RangeError) return { ...insert(text, []), unclosed: undefined };
    throw error;
  }
}

function findLooseLines(text: string): { insertions: Insertion[]; unclosed?: number } {
  const insertions: Insertion[] = [];
  /** The column of the innermost entry. */
  let parent = -1;
  /** In a block scalar or one without quotes, a quote or a bracket is ordinary text. */
  let isInScalar = false;

  for (let at = 0; at < text.length; at = nextLine(text, at)) {
    const lineStart = at;
    const afterMarker = endOf(DOCUMENT_MARKER, text, at);
    if (afterMarker !== undefined) [parent, isInScalar] = [-1, false];
    at = afterMarker ?? endOf(SPACES, text, at) ?? at;
    if ((isInScalar && at - lineStart > parent) || endOf(BLANK_REST, text, at) !== undefined) continue;

    for (let end; (end = endOf(ENTRY, text, at)) !== undefined; at = end) parent = at - lineStart;
    at = endOf(PROPERTIES, text, at) ?? at;
    const isFlow = /["'[{]/.test(text.charAt(at));
    isInScalar = !isFlow && endOf(BLANK_REST, text, at) === undefined && text.charAt(at) !== '%';
    if (!isFlow) continue;

    const flow = scanFlow(text, at);
    if ('unclosed' in flow) return { insertions, unclosed: flow.unclosed };
    // One column more would do, except after an anchor or a tag at the end of a line.
    const column = parent + 2;
    // js-yaml takes a tab on the line of an opening bracket for indentation, unless that line is indented too.
    if (text.slice(lineStart, nextLine(text, at)).includes('\t'))
      insertions.push({ at, spaces: column, startsLine: true });
    for (let line = nextLine(text, at); line < flow.end; line = nextLine(text, line)) {
      const spaces = column - ((endOf(SPACES, text, line) ?? line) - line);
      if (spaces > 0 && text.charAt(line) !== '\n') insertions.push({ at: line, spaces, startsLine: false });
    }
    at = flow.end;
  }
  return { insertions };
}

/** Real files grow by a little. One that would grow by more than this and its own length is left as it is. */
const MAX_GROWTH = 1_000_000;

function insert(text: string, insertions: readonly Insertion[]): Omit<Indented, 'unclosed'> {
  const parts: string[] = [];
  /** For each insertion, where it ends in the new text, and how much was added up to there. */
  const ends: number[] = [];
  const totals: number[] = [];
  let [copied, added] = [0, 0];
  for (const { at, spaces, startsLine } of insertions) {
    added += spaces + Number(startsLine);
    if (added > MAX_GROWTH + text.length) return { text, originalOffset: (offset) => offset };
    parts.push(text.slice(copied, at), startsLine ? '\n' : '', ' '.repeat(spaces));
    ends.push(at + added);
    totals.push(added);
    copied = at;
  }
  return {
    text: parts.join('') + text.slice(copied),
    originalOffset: (offset) => offset - (totals[countUpTo(ends, offset) - 1] ?? 0),
  };
}
