import { MAX_NESTING } from '@kube-usher/admission-types';
import type { Refusal } from './body.ts';

/** More than two objects of 3 MiB have, even with their `managedFields`. */
const MAX_CONTAINERS = 1_000_000;

/** Below this, no text is costly to parse. */
const SCAN_FROM = 512 * 1024;

const [QUOTE, BACKSLASH, OPEN, CLOSE] = [0x22, 0x5c, 0x7b, 0x7d];
/** The bit by which a square bracket differs from a curly one. */
const CURLY = 0x20;

/** Refuses a large body that is mostly brackets, before parsing it takes seconds and fifty times its size in memory. */
export function checkShape(text: string): Refusal | undefined {
  if (text.length < SCAN_FROM) return undefined;
  let depth = 0;
  let containers = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if ((code | CURLY) === CLOSE) depth--;
    else if ((code | CURLY) !== OPEN) continue;
    else if (++depth > MAX_NESTING) {
      return { status: 400, cause: 'malformed', message: `the review is nested more than ${MAX_NESTING} levels deep` };
    } else if (++containers > MAX_CONTAINERS) {
      return {
        status: 413,
        cause: 'too-large',
        message: `the review has more than ${MAX_CONTAINERS} objects and lists`,
      };
    }
  }
  return undefined;
}

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let escapes = 0;
    while (text.charCodeAt(at - 1 - escapes) === BACKSLASH) escapes++;
    if (escapes % 2 === 0) return at;
  }
  return text.length;
}
