import { errorAt, suggest, type Resource } from '@kube-usher/documents';
import { MATCH_CHECK, type Check, type Step, type Validator } from '../step.ts';
import type { ExceptionSpec } from './schema.ts';

/** The checks that the exception names, by their own names. Undefined for all. */
export function checksNamed(
  { spec, source }: Resource<ExceptionSpec>,
  targets: readonly Step[],
): Set<string> | undefined {
  const isWhole = (name: string): boolean => targets.some((step) => isWholeOf(step, name));
  const checks = checksOf(targets);
  const named = spec.checks?.flatMap((name, index) => {
    const meant = checks.filter((check) => check.name === name || check.aliases?.includes(name));
    if (meant.length > 0 || isWhole(name)) return meant.map((check) => check.name);
    const known = new Set(checks.flatMap((check) => [check.name, ...(check.aliases ?? [])]));
    const hint = known.size > 1 ? suggest(name, [...known]) : 'remove checks, to excuse it whole';
    throw errorAt(source, ['spec', 'checks', index], `${spec.policy} has no such check; ${hint}`);
  });
  return named && !spec.checks?.some(isWhole) ? new Set(named) : undefined;
}

/** A validator that has no checks, such as a Module, reports its findings under the name of its kind. */
function isWholeOf(step: Step, check: string): boolean {
  return 'checks' in step && (step as Validator).checks.length === 0 && check === step.kind.toLowerCase();
}

/** Every validator can fail to match, so each has that check too. A mutator has none. */
export function checksOf(steps: readonly Step[]): Check[] {
  return steps.flatMap((step) => ('checks' in step ? [{ name: MATCH_CHECK }, ...(step as Validator).checks] : []));
}
