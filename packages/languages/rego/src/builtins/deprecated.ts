// The builtins that Rego v1 dropped.
import { RegoSet } from '../values/collections.ts';
import { any, builtin, items, object, set, string, type Implementation, type Library } from './builtin.ts';
import { cidr } from './cidr.ts';
import { difference } from './operators.ts';
import { regexes } from './regex.ts';

export const deprecated: Library = {
  all: builtin([items], (list) => list.every((item) => item === true)),
  any: builtin([items], (list) => list.includes(true)),
  cast_array: builtin([items], (list) => list),
  cast_boolean: builtin([any], (value) => (typeof value === 'boolean' ? value : undefined)),
  cast_null: builtin([any], (value) => (value === null ? null : undefined)),
  cast_object: builtin([object], (value) => value),
  cast_set: builtin([items], (list) => RegoSet.of(list)),
  cast_string: builtin([string], (value) => value),
  'net.cidr_overlap': cidr['net.cidr_contains'] as Implementation,
  re_match: regexes['regex.match'] as Implementation,
  set_diff: builtin([set, set], difference),
};
