import { charge } from './cost.ts';
import { CostLimitError, EvaluationError } from './errors.ts';

/** Throwing and catching an error takes about 2 µs. */
const ERROR_COST = 15;

/** Returns an error that CEL treats as a value, and throws any other. */
export function absorb(error: unknown): EvaluationError {
  if (!(error instanceof EvaluationError) || error instanceof CostLimitError) throw error;
  charge(ERROR_COST);
  return error;
}

/** Whether a parser accepts its input, as `isURL` and its kind ask. */
export function succeeds(attempt: () => unknown): boolean {
  try {
    attempt();
    return true;
  } catch (error) {
    absorb(error);
    return false;
  }
}
