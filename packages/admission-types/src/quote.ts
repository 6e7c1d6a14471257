import { toJson } from './json.ts';

/** Any valid name, key or image reference is shorter. */
const MAX_QUOTED_LENGTH = 512;

/** A user's value as it stands in a message: short and on one line, whatever it holds. */
export function quote(value: unknown): string {
  if (typeof value === 'string') return toJson(abridge(value, MAX_QUOTED_LENGTH));
  return abridge(toJson(value ?? ''), MAX_QUOTED_LENGTH);
}

/** Cuts from the middle, since a message ends with its remedy. */
export function abridge(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length / 2)}…${text.slice(-length / 2)}`;
}
