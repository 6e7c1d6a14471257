import { CostLimitError } from './errors.ts';

/** Kubernetes' limits, in its units: about one for each field read or call, and one for ten characters handled. */
export const EXPRESSION_COST_LIMIT = 1_000_000;
export const CONDITIONS_BUDGET = 2_500_000;
export const VALIDATIONS_BUDGET = 10_000_000;

/** What the running expression may still spend. Evaluation is synchronous, so one meter serves all. */
export const meter = { left: 0 };

/** Call it before the work, so that nothing too large is ever allocated. */
export function charge(cost: number): void {
  if ((meter.left -= cost) < 0) throw new CostLimitError();
}

export function chargeText(length: number): void {
  charge(length / 10);
}
