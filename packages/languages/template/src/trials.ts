// Chooses the routes on which a template is tried at load, with no values, so that each of its branches is parsed.
import { nameOf, print } from './expression.ts';
import type { Expression } from './syntax.ts';

/** What a block tests, as text. Blocks that test the same thing go the same way in a trial. */
export interface Condition {
  readonly text: string;
  readonly isNegated: boolean;
}

/** The conditions, by their text, that lead into one branch. */
export type Route = ReadonlyMap<string, boolean>;

/** Says whether a condition holds in a trial. */
export type Assumption = (condition: Condition) => boolean;

export function conditionOf(expression: Expression): Condition {
  if (expression.type !== 'SubExpression')
    return { text: print({ ...expression, path: expression, params: [] }), isNegated: false };
  const [operand] = expression.params;
  if (nameOf(expression) === 'not' && operand) {
    const { text, isNegated } = conditionOf(operand);
    return { text, isNegated: !isNegated };
  }
  return { text: print(expression).replace(/^ne /, 'eq '), isNegated: nameOf(expression) === 'ne' };
}

export function extendRoute(route: Route, { text, isNegated }: Condition, holds: boolean): Route {
  return new Map(route).set(text, holds !== isNegated);
}

/** Everything true, everything false, and then one more trial for each branch that none so far has entered. */
export function planTrials(branches: readonly Route[]): Assumption[] {
  const trials: ((text: string) => boolean)[] = [() => true, () => false];
  for (const route of branches) {
    const isEntered = trials.some((valueOf) => [...route].every(([text, value]) => valueOf(text) === value));
    if (!isEntered) trials.push((text) => route.get(text) ?? true);
  }
  return trials.map((valueOf) => (condition) => valueOf(condition.text) !== condition.isNegated);
}
