// Compares one container or volume with what it should be, field by field.
import { getField, isEqual } from '@kube-usher/admission-types';
import { formatPath, type Path } from '@kube-usher/documents';
import { checkBudget } from '@kube-usher/engine';
import { entriesOf, memberType, textOf, withTypeDefaults, type EnvVar } from '@kube-usher/kubernetes';
import { setOf } from '../claims.ts';
import { holds } from '../holds.ts';
import { surplusOf } from './surplus.ts';

export interface Difference {
  /** From the container or volume. */
  readonly path: Path;
  /** Goes on from the name of the container or volume. */
  readonly text: string;
  /** It may be the same, and that could not be found out. */
  readonly isError?: boolean;
}

const MAX_FIELDS = 50;
/** Looking at the clock costs about as much as comparing a list of this length. */
const LONG_LIST = 16;

export interface Expectation {
  readonly type: 'Container' | 'Volume';
  /** As the template has it, under the author's overrides. */
  readonly given: object;
  /** `given` after the API server's defaults and plugins. */
  readonly stored: object;
  /** The fields that may have more than `given` has. */
  readonly overridable: readonly string[];
}

/**
 * At most one difference for each field. `mutated` is `stored` as the defaulter would leave it. A field may be as in
 * either, since an author can steer a Pod past the defaulter.
 */
export function differencesFrom(actual: object, expectation: Expectation, mutated?: object): Difference[] {
  const { type, given, stored } = expectation;
  const differences: Difference[] = [];
  const compare = (field: string): void => {
    const value = getField(actual, field);
    // No container has this many fields, and one difference is enough to fail.
    if (differences.length > MAX_FIELDS || isEqual(value, getField(stored, field))) return;
    if (mutated && isEqual(value, getField(mutated, field))) return;
    const own = withTypeDefaults(value, memberType(type, field) as string);
    if (Array.isArray(own) && own.length > LONG_LIST) checkBudget(own.length);
    const difference = fieldDifference(field, own, expectation, mutated ? [stored, mutated] : [stored]);
    if (difference) differences.push(difference);
  };
  for (const field in given) compare(field);
  for (const field in actual) if (!Object.hasOwn(given, field)) compare(field);
  return differences;
}

function fieldDifference(
  field: string,
  own: unknown,
  { type: parent, given, overridable }: Expectation,
  forms: readonly object[],
): Difference | undefined {
  const type = memberType(parent, field);
  const values = forms.map((form) => getField(form, field));
  // What the API server, a LimitRange or the defaulter would fill in may be absent.
  const [least] = field === 'resources' ? [getField(given, field)] : values;
  const wanted = getField(given, field) == null ? [] : [least, ...values.slice(1)];
  const held = wanted.filter((value) => holds(own, value, type, field));
  if (wanted.length > 0 && held.length === 0) {
    return { path: [field], text: own == null ? `lacks ${field}` : `differs in ${field}` };
  }
  if (field === 'env' && held.length > 0 && !held.some((value) => isInOrder(own, value))) {
    return { path: [field], text: 'repeats or reorders variables in env' };
  }
  if (overridable.includes(field)) return undefined;

  const surpluses = values.map((value) => surplusOf(own, value, type, field));
  if (surpluses.includes(undefined)) return undefined;
  if (field === 'image' && parent === 'Container') {
    return { path: [field], text: 'has a digest that neither the template nor any Defaults give it' };
  }
  const path = [field, ...(surpluses.at(-1) ?? [])];
  return { path, text: `also has ${formatPath(path)}` };
}

/** Of two variables with one name the last counts, and `$(NAME)` sees only those before it. */
function isInOrder(actual: unknown, expected: unknown): boolean {
  const namesIn = (list: unknown): string[] => entriesOf(list as EnvVar[]).map(({ name }) => textOf(name));
  const wanted = namesIn(expected);
  const known = setOf(wanted);
  return isEqual(
    namesIn(actual).filter((name) => known.has(name)),
    wanted,
  );
}
