import { charge } from '../budget.ts';
import { CompileError } from '../errors.ts';
import type { Location } from '../source.ts';
import type { Body, Term } from '../syntax/tree.ts';
import type { Slots, Variable } from './expressions.ts';

export type Name = Term & { kind: 'name' };

/** The names that a pattern binds. An object's keys are not among them. */
export function patternNames(term: Term | undefined): Name[] {
  if (term?.kind === 'name') return [term];
  if (term?.kind === 'array') return term.items.flatMap(patternNames);
  return term?.kind === 'object' ? term.items.filter((_, index) => index % 2 === 1).flatMap(patternNames) : [];
}

function namesDeclaredIn(body: Body): Name[] {
  return body.flatMap((literal) => {
    if (literal.kind === 'assign') return patternNames(literal.left);
    if (literal.kind === 'some') return literal.names.flatMap(patternNames);
    return literal.kind === 'some-in' ? [literal.key, literal.value].flatMap(patternNames) : [];
  });
}

/** The variables of one body. A name that is never declared is one variable throughout its rule. */
export class Scope {
  readonly slots: Slots;
  readonly #parent: Scope | undefined;
  readonly #undeclared: Map<string, Variable>;
  readonly #declared = new Map<string, Variable>();
  /** What the body declares anywhere. Such a name hides a rule from the body's first line. */
  readonly #reserved: Set<string>;
  readonly #referenced = new Set<string>();

  constructor(slots: Slots, body: Body, parent?: Scope) {
    this.slots = slots;
    this.#parent = parent;
    this.#undeclared = parent ? parent.#undeclared : new Map<string, Variable>();
    this.#reserved = new Set(namesDeclaredIn(body).map(({ name }) => name));
  }

  inner(body: Body): Scope {
    return new Scope(this.slots, body, this);
  }

  declare({ name, at }: Name, variable = this.slots.variable(name, at)): Variable {
    if (name === '_') return variable;
    if (this.#declared.has(name)) throw new CompileError(`var ${name} is declared above`, at);
    if (this.#referenced.has(name)) throw new CompileError(`var ${name} is referenced above its declaration`, at);
    this.#declared.set(name, variable);
    return variable;
  }

  hasOwn(name: string): boolean {
    return this.#declared.has(name);
  }

  declared(name: string): Variable | undefined {
    charge(1);
    return this.#declared.get(name) ?? this.#parent?.declared(name);
  }

  /** Whether the name is a variable here, even if a rule or an import has that name too. */
  hides(name: string): boolean {
    return this.#declared.has(name) || this.#reserved.has(name) || this.#parent?.hides(name) === true;
  }

  variable(name: string, at: Location): Variable {
    if (name === '_') return this.slots.variable(name, at);
    const declared = this.declared(name);
    if (declared) return declared;
    this.#referenced.add(name);
    const variable = this.#undeclared.get(name) ?? this.slots.variable(name, at);
    this.#undeclared.set(name, variable);
    return variable;
  }
}
