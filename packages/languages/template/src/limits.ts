// The author of an object chooses a template's values, and loops and helpers can multiply them. These bound one rendering.
import { MAX_OBJECT_BYTES } from '@kube-usher/kubernetes';

/** Stretches of text, and values. Parsing each as YAML takes about 8 µs. */
export const MAX_PIECES = 10_000;
/** The template's own text, in all the turns of its loops together. */
export const MAX_LOOPED_TEXT = 512 * 1024;

/** A step takes about 50 ns. It is one entry of a list, or this many characters, that a helper reads. */
export const MAX_STEPS = 1_000_000;
const CHARACTERS_PER_STEP = 16;
/** A turn of a loop, or the call of a partial with arguments. */
export const STEPS_PER_BLOCK = 10;

/** A rendering would pass a limit. Whatever knows the template's line makes a `TemplateValueError` of it. */
export class LimitError extends Error {}

/** Rendering is synchronous, so one count serves all templates. */
export const meter = { steps: 0 };

/** Call it before the work, so that nothing too large is ever made. */
export function countSteps(steps: number): void {
  if ((meter.steps += steps) > MAX_STEPS)
    throw new LimitError(`takes the template past its limit of ${MAX_STEPS} steps`);
}

export function countText(length: number): void {
  if (length > MAX_OBJECT_BYTES) throw new LimitError('makes a text of more than 3 MiB');
  countSteps(length / CHARACTERS_PER_STEP);
}
