import { mergeKey } from './merge-keys.ts';
import { pairEntries } from './pair-entries.ts';

/** An index in the old list, and the index of the same entry in the new one. */
export type Pair = readonly [before: number, after: number];

/** The most entries that two versions of a list have in common, in the same order. Any choice gives a right patch. */
export function align(field: string, before: readonly unknown[], after: readonly unknown[]): Pair[] {
  const isInPlace = (entry: unknown, at: number): boolean =>
    entry === after[at] || (mergeKey(field, entry) ?? 0) === mergeKey(field, after[at]);
  if (before.length === after.length && before.every(isInPlace)) return before.map((_, at) => [at, at]);

  const pairs: Pair[] = [];
  pairEntries(field, after, before).forEach((place, index) => {
    if (place !== -1) pairs.push([place, index]);
  });
  return longestOrderedRun(pairs);
}

interface Link {
  readonly pair: Pair;
  readonly previous: Link | undefined;
}

/** The longest increasing subsequence, by patience sorting. */
function longestOrderedRun(pairs: readonly Pair[]): Pair[] {
  const ends: Link[] = [];
  for (const pair of pairs) {
    let low = 0;
    for (let high = ends.length; low < high;) {
      const middle = (low + high) >> 1;
      if ((ends[middle]?.pair[0] ?? 0) < pair[0]) low = middle + 1;
      else high = middle;
    }
    ends[low] = { pair, previous: ends[low - 1] };
  }
  const run: Pair[] = [];
  for (let link = ends.at(-1); link; link = link.previous) run.push(link.pair);
  return run.reverse();
}
