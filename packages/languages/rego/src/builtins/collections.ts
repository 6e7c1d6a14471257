import { charge } from '../budget.ts';
import { RegoSet } from '../values/collections.ts';
import { isArray, isSet, type SetValue, type Value } from '../values/value.ts';
import { array, builtin, integer, listOf, set, type Library, type Parameter } from './builtin.ts';
import { intersection } from './operators.ts';

const sets: Parameter<SetValue[]> = (value) => (isSet(value) ? listOf(set)(value) : undefined);

function flatten(list: readonly Value[]): Value[] {
  const flat: Value[] = [];
  for (const item of list) {
    const parts = isArray(item) ? item : [item];
    charge(2 + 2 * parts.length);
    for (const part of parts) flat.push(part);
  }
  return flat;
}

function slice(list: readonly Value[], start: number, stop: number): Value[] {
  const [from, to] = [Math.max(start, 0), Math.min(Math.max(stop, 0), list.length)];
  charge(6 + Math.max(0, to - from));
  return list.slice(from, to);
}

export const collections: Library = {
  'array.concat': builtin([array, array], (a, b) => flatten([a, b])),
  'array.flatten': builtin([array], flatten),
  'array.reverse': builtin([array], (list) => slice(list, 0, list.length).reverse()),
  'array.slice': builtin([array, integer, integer], slice),
  intersection: builtin([sets], (all) => (all.length === 0 ? new RegoSet() : all.reduce(intersection))),
  union: builtin([sets], (all) => RegoSet.of(flatten(all.map(({ members }) => members)))),
};
