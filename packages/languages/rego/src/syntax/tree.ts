// A module as it is written, before its names mean anything.
import type { Location } from '../source.ts';
import type { Value } from '../values/value.ts';

export type RegoVersion = 'v0' | 'v1';
export type CollectionShape = 'array' | 'set' | 'object';

export type Term = { readonly at: Location } & (
  | { readonly kind: 'scalar'; readonly value: Value }
  | { readonly kind: 'name'; readonly name: string }
  | { readonly kind: 'ref'; readonly head: Term; readonly path: readonly Term[] }
  | { readonly kind: 'call'; readonly callee: Term; readonly items: readonly Term[] }
  /** `builtin` names the function that the operator stands for. */
  | { readonly kind: 'operator'; readonly builtin: string; readonly items: readonly Term[] }
  /** An object's keys and values alternate in `items`, here and in the head of a comprehension. */
  | { readonly kind: CollectionShape; readonly items: readonly Term[] }
  | { readonly kind: 'comprehension'; readonly shape: CollectionShape; readonly head: Term[]; readonly body: Body }
  | { readonly kind: 'template'; readonly parts: readonly (string | Literal)[] }
);

export interface With {
  readonly target: Term;
  readonly value: Term;
}

export interface Iteration {
  readonly key: Term | undefined;
  readonly value: Term;
  readonly domain: Term;
}

export type Expression =
  | { readonly kind: 'term'; readonly term: Term }
  | { readonly kind: 'unify' | 'assign'; readonly left: Term; readonly right: Term }
  | { readonly kind: 'some'; readonly names: readonly Term[] }
  | ({ readonly kind: 'some-in' } & Iteration)
  | ({ readonly kind: 'every'; readonly body: Body } & Iteration)
  | { readonly kind: 'not-body'; readonly body: Body };

/** One line of a body. */
export type Literal = Expression & {
  readonly at: Location;
  readonly isNegated: boolean;
  readonly withs: readonly With[];
};

export type Body = readonly Literal[];

/** A rule's own value and body, or those of one `else`. */
export interface Branch {
  readonly at: Location;
  readonly value: Term;
  readonly body: Body;
}

export interface Rule {
  readonly at: Location;
  readonly name: string;
  /** What follows the name in the head, as in `limits.cpu[container]`. */
  readonly path: readonly Term[];
  readonly parameters: readonly Term[];
  readonly isDefault: boolean;
  /** Whether each value is a member of a set, as after `contains`. */
  readonly isMultiValue: boolean;
  readonly branches: readonly Branch[];
}

export interface Import {
  readonly at: Location;
  readonly alias: string;
  /** It starts with `data` or `input`. */
  readonly path: readonly string[];
}

export interface Module {
  readonly at: Location;
  readonly packagePath: readonly string[];
  /** It is `v1` also for a v0 module that imports `rego.v1`. */
  readonly version: RegoVersion;
  readonly imports: readonly Import[];
  readonly rules: readonly Rule[];
}

/** The parts of a name such as `a.b["c"]`, or undefined for any other term. */
export function namePath(term: Term): string[] | undefined {
  if (term.kind === 'name') return [term.name];
  if (term.kind !== 'ref' || term.head.kind !== 'name') return undefined;
  const keys = term.path.flatMap((key) => (key.kind === 'scalar' && typeof key.value === 'string' ? [key.value] : []));
  return keys.length === term.path.length ? [term.head.name, ...keys] : undefined;
}
