// A diff that follows the objects' structure: each change stands under its parents, and a list's entry under its name.
import { getField, isEqual, isObject, type JsonObject } from '@kube-usher/admission-types';
import { toYaml } from '@kube-usher/documents';
import { pairEntries } from '@kube-usher/patch-builder';
import { printable, type Colours } from './terminal.ts';

type Mark = ' ' | '+' | '-';
type Line = readonly [mark: Mark, text: string];

/** YAML lines marked as in a unified diff. None when the two are equal. */
export function diffLines(before: object, after: object, { green, red }: Colours): string[] {
  const paint = { ' ': String, '+': green, '-': red };
  return ofObjects(before as JsonObject, after as JsonObject).map(([mark, text]) =>
    paint[mark](mark + printable(text)),
  );
}

function whole(mark: Mark, value: unknown): Line[] {
  return toYaml(value)
    .slice(0, -1)
    .split('\n')
    .map((text) => [mark, text]);
}

function indented(lines: readonly Line[]): Line[] {
  return lines.map(([mark, text]) => [mark, `  ${text}`]);
}

function ofObjects(before: JsonObject, after: JsonObject): Line[] {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key): Line[] => {
    const [old, next] = [getField(before, key), getField(after, key)];
    if (isEqual(old, next)) return [];
    const heading: Line = [' ', `${/^[\w./-]+$/.test(key) ? key : JSON.stringify(key)}:`];
    if (isObject(old) && isObject(next)) return [heading, ...indented(ofObjects(old, next))];
    if (Array.isArray(old) && Array.isArray(next)) return [heading, ...ofLists(key, old, next)];
    return [
      ...(old === undefined ? [] : whole('-', { [key]: old })),
      ...(next === undefined ? [] : whole('+', { [key]: next })),
    ];
  });
}

function ofLists(field: string, before: readonly unknown[], after: readonly unknown[]): Line[] {
  // An entry that has moved ahead of another counts as removed and added.
  let last = -1;
  const places = pairEntries(field, after, before).map((place) => (place > last ? (last = place) : -1));
  const kept = new Set(places);
  const removed = before.flatMap((entry, index) => (kept.has(index) ? [] : whole('-', [entry])));
  return removed.concat(
    after.flatMap((entry, index): Line[] => {
      const place = places[index] ?? -1;
      if (place === -1) return whole('+', [entry]);
      const old = before[place];
      if (!isObject(old) || !isObject(entry)) return whole(' ', [entry]);
      if (isEqual(old, entry)) return [];
      const label = ['name', ...Object.keys(entry)].find((key) => key in entry && isEqual(old[key], entry[key]));
      return [
        ...whole(' ', [label === undefined ? {} : { [label]: entry[label] }]),
        ...indented(ofObjects(old, entry)),
      ];
    }),
  );
}
