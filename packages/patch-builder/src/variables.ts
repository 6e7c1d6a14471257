import { getField, TextMap } from '@kube-usher/admission-types';
import { mergeKey } from './merge-keys.ts';

/**
 * Added variables go first, so that the user's can refer to them. One that itself refers to a variable of the user's
 * goes right after that, since `$(NAME)` sees only what comes before.
 */
export function placeVariables(added: readonly unknown[], own: readonly unknown[]): unknown[] {
  if (!added.some((entry) => valueOf(entry).includes('$('))) return added.concat(own);

  const places = new TextMap(own.map((entry, at) => [nameOf(entry), at + 1]));
  const groups: unknown[][] = [[], ...own.map((entry) => [entry])];
  for (const entry of added) {
    let place = 0;
    for (const [, name = ''] of valueOf(entry).matchAll(/\$\(([^()]+)\)/g))
      place = Math.max(place, places.get(name) ?? 0);
    places.set(nameOf(entry), place);
    groups[place]?.push(entry);
  }
  return groups.flat();
}

function nameOf(entry: unknown): string {
  return mergeKey('env', entry) ?? '';
}

function valueOf(entry: unknown): string {
  const value = getField(entry, 'value');
  return typeof value === 'string' ? value : '';
}
