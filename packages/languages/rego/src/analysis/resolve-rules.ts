import type { Branch } from '../syntax/tree.ts';
import { Slots, unify, type Expr, type Statement, type Variable } from './expressions.ts';
import type { ModuleNames } from './names.ts';
import { declare, resolveBody } from './resolve-bodies.ts';
import { resolveTerm, resolveYielding } from './resolve-terms.ts';
import type { Definition } from './rule-tree.ts';
import { patternNames, Scope } from './scope.ts';

export interface ResolvedBranch {
  readonly slots: Slots;
  /** They take the first slots of the frame, where the caller puts the arguments. */
  readonly parameters: readonly Variable[];
  readonly body: readonly Statement[];
  /** The value, and then the open keys of the head. */
  readonly head: readonly Expr[];
}

export function resolveBranch({ rule, keys }: Definition, branch: Branch, names: ModuleNames): ResolvedBranch {
  const slots = new Slots(branch.at);
  const place = { names, scope: new Scope(slots, branch.body), resolveBody };
  const parameters = rule.parameters.map(() => slots.variable());
  // A parameter that is a new name is its argument. Any other is a pattern that the argument must match.
  const patterns = rule.parameters.flatMap((term, index) => {
    const parameter = parameters[index] as Variable;
    if (term.kind === 'name' && !place.scope.hasOwn(term.name)) {
      declare(term, place, parameter);
      return [];
    }
    for (const name of patternNames(term)) if (!place.scope.hasOwn(name.name)) declare(name, place);
    return [{ term, parameter }];
  });
  const matches = patterns.map(({ term, parameter }) => unify(parameter, resolveTerm(term, place)));
  const { body, head } = resolveYielding(branch.body, [...keys, branch.value], place);
  return { slots, parameters, body: [...matches, ...body], head: [...head.slice(-1), ...head.slice(0, -1)] };
}
