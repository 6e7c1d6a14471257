import { aggregates } from './aggregates.ts';
import type { Builtin, Library } from './builtin.ts';
import { cidr } from './cidr.ts';
import { collections } from './collections.ts';
import { crypto } from './crypto.ts';
import { deprecated } from './deprecated.ts';
import { documents } from './documents.ts';
import { encodings } from './encodings.ts';
import { globs } from './glob.ts';
import { graphs } from './graphs.ts';
import { jsonPaths } from './json-paths.ts';
import { jwt } from './jwt.ts';
import { numbers } from './numbers.ts';
import { objects } from './objects.ts';
import { operators } from './operators.ts';
import { regexes } from './regex.ts';
import { semver } from './semver.ts';
import { strings } from './strings.ts';
import { time } from './time.ts';
import { units } from './units.ts';
import { uris } from './uri.ts';
import { uuid } from './uuid.ts';

export { templateString } from './strings.ts';

const LIBRARIES: readonly Library[] = [
  ...[aggregates, cidr, collections, crypto, deprecated, documents, encodings, globs, graphs, jsonPaths],
  ...[jwt, numbers, objects, operators, regexes, semver, strings, time, units, uris, uuid],
];

export const BUILTINS: ReadonlyMap<string, Builtin> = new Map(
  LIBRARIES.flatMap((library) => Object.entries(library)).map(([name, { arity, run }]) => [name, { name, arity, run }]),
);

/** The builtins that only Rego v0 has. */
export const DEPRECATED: ReadonlySet<string> = new Set(Object.keys(deprecated));

export function findBuiltin(name: string): Builtin | undefined {
  return BUILTINS.get(name);
}
