import { MalformedReviewError } from './review-errors.ts';
import { MAX_NESTING, scanJson, tooDeep, type Span } from './scan-json.ts';

/** No shorter text takes long to parse, so the usual review is spared the scan. */
const SCAN_FROM = 128 * 1024;

/** From here up, a `number` holds every second integer exactly. */
const FIRST_PLACEHOLDER = 2 ** 53;

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$/;

/** `JSON.parse` that keeps the digits of large integers and refuses deep nesting. Throws `MalformedReviewError`. */
export function parseJson(text: string): unknown {
  const value = parse(text);
  return hasRoundedInteger(value, 0) ? parseExactly(text, scanJson(text, false)) : value;
}

/** As `parseJson`, but a text that passes `REVIEW_LIMITS` is refused unparsed. */
export function parseLimitedJson(text: string): unknown {
  if (text.length >= SCAN_FROM) return parseExactly(text, scanJson(text, true));
  const value = parse(text);
  return hasRoundedInteger(value, 0) ? parseExactly(text, scanJson(text, true)) : value;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the text, which may be a Secret.
    const position = /at position \d+/.exec((error as Error).message)?.[0];
    throw new MalformedReviewError(`the body is not valid JSON${position ? ` ${position}` : ''}`);
  }
}

/**
 * Writes a numbered placeholder for each number past 2^53, parses that text, and puts the exact values in. A reviver
 * would do the same in sixty times the time.
 */
function parseExactly(text: string, candidates: readonly Span[]): unknown {
  const exact: (number | bigint)[] = [];
  let marked = '';
  let copied = 0;
  for (const [start, end] of candidates) {
    const digits = text.slice(start, end);
    if (!JSON_NUMBER.test(digits) || !isLarge(Number(digits))) continue;
    marked += `${text.slice(copied, start)}${FIRST_PLACEHOLDER + 2 * exact.length}`;
    exact.push(/^-?\d{1,19}$/.test(digits) ? BigInt(digits) : Number(digits));
    copied = end;
  }
  if (exact.length === 0) return parse(text);

  try {
    return withExactNumbers(JSON.parse(marked + text.slice(copied)), exact);
  } catch {
    // The error must give a position in the text that was sent.
    return parse(text);
  }
}

/** Replaces the placeholders in place. */
function withExactNumbers(value: unknown, exact: readonly (number | bigint)[]): unknown {
  if (isLarge(value)) return exact[(value - FIRST_PLACEHOLDER) / 2];
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      const item: unknown = value[index];
      if (typeof item === 'object' || isLarge(item)) value[index] = withExactNumbers(item, exact);
    }
  } else if (typeof value === 'object') {
    const fields = value as Record<string, unknown>;
    for (const key in fields) {
      const item = fields[key];
      if (isLarge(item)) fields[key] = withExactNumbers(item, exact);
      else if (typeof item === 'object') withExactNumbers(item, exact);
    }
  }
  return value;
}

/** Also refuses deep nesting, so that one walk serves for both. */
function hasRoundedInteger(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return isLarge(value);
  if (depth >= MAX_NESTING) throw tooDeep();
  let found = false;
  if (Array.isArray(value)) {
    for (const item of value) if (typeof item !== 'string' && hasRoundedInteger(item, depth + 1)) found = true;
  } else {
    for (const key in value) {
      const item = (value as Readonly<Record<string, unknown>>)[key];
      if (typeof item !== 'string' && hasRoundedInteger(item, depth + 1)) found = true;
    }
  }
  return found;
}

function isLarge(value: unknown): value is number {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}
