import { distance } from 'fastest-levenshtein';

/** No real name is longer, and the comparison takes time in step with length. */
const MAX_COMPARED = 100;
const MAX_LISTED = 20;

/** Help for a name that is not among `known`: `did you mean "x"?`, or else what is valid. */
export function suggest(name: string, known: readonly string[]): string {
  const nearest = nearestTo(name, known);
  if (!nearest) return 'there are none';
  if (nearest.isClose) return `did you mean "${nearest.candidate}"?`;
  const others = known.filter((candidate) => candidate !== nearest.candidate);
  const listed = others.slice(0, MAX_LISTED).join(', ') + (others.length > MAX_LISTED ? ', ...' : '');
  return others.length === 0
    ? `the only one is "${nearest.candidate}"`
    : `the nearest is "${nearest.candidate}", and the others are ${listed}`;
}

/** The one among `known` that `name` is likely a typo for. */
export function closeMatch(name: string, known: readonly string[]): string | undefined {
  const nearest = nearestTo(name, known);
  return nearest?.isClose ? nearest.candidate : undefined;
}

function nearestTo(name: string, known: readonly string[]): { candidate: string; isClose: boolean } | undefined {
  const wanted = name.slice(0, MAX_COMPARED).toLowerCase();
  const [nearest] = known
    .map((candidate) => ({ candidate, gap: gapBetween(wanted, candidate.toLowerCase()) }))
    .sort((a, b) => a.gap - b.gap);
  return nearest && { candidate: nearest.candidate, isClose: nearest.gap <= Math.max(2, wanted.length / 3) };
}

/** Two swapped letters are one typo, and two edits. A short form, such as `int`, is nearer than two. */
function gapBetween(a: string, b: string): number {
  const edits = distance(a, b);
  if (a.length >= 3 && b.startsWith(a)) return Math.min(edits, 1.5);
  const letters = (word: string): string => word.split('').sort().join('');
  return edits === 2 && letters(a) === letters(b) ? 1 : edits;
}
