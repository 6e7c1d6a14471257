import { CostLimitError } from './errors.ts';

/** Kubernetes' limits, in its units: about one for each field read or call, and one for ten characters handled. */
export const EXPRESSION_COST_LIMIT = 1_000_000;
export const CONDITIONS_BUDGET = 2_500_000;
export const VALIDATIONS_BUDGET = 10_000_000;

/** The slowest operations take about 200 ns for a unit of cost, so this much is at most about a millisecond. */
const COST_BETWEEN_CHECKS = 5000;

/** Evaluation is synchronous, so one meter serves all expressions. */
export const meter = {
  /** What the running expression may still spend. */
  left: 0,
  /** When `left` falls below this, the interrupt is due. */
  checkAt: -COST_BETWEEN_CHECKS,
  /** The greater of `checkAt` and zero, so that a charge needs one comparison. */
  floor: 0,
};

let interrupt: (() => void) | undefined;

/** Carries what the interrupt threw, so that no part of CEL can take it for an error of its own. */
export class Interruption extends Error {}

/**
 * Sets a function that evaluation calls at least about once in each millisecond of work, counted across expressions. If it
 * throws, the evaluation ends and throws the same. It is never called while compiling.
 */
export function setInterrupt(check: (() => void) | undefined): void {
  interrupt = check;
}

/** Call it before the work, so that nothing too large is ever allocated. */
export function charge(cost: number): void {
  if ((meter.left -= cost) < meter.floor) passFloor();
}

export function chargeText(length: number): void {
  charge(length / 10);
}

/** Brings the next interrupt closer, for work that may take longer than Kubernetes' cost for it says. */
export function countWork(cost: number): void {
  setLeft(meter.left, meter.left - meter.checkAt - cost);
  charge(0);
}

/** Sets what may be spent from here on. The work that remains before the next interrupt stays the same. */
export function setLeft(left: number, untilCheck = meter.left - meter.checkAt): void {
  const checkAt = untilCheck > 0 ? left - untilCheck : left + 1;
  meter.left = left;
  meter.checkAt = checkAt;
  meter.floor = checkAt > 0 ? checkAt : 0;
}

/** Evaluates constants while compiling, where no interrupt applies. */
export function atCompileTime<T>(limit: number, work: () => T): T {
  const outer = { ...meter };
  Object.assign(meter, { left: limit, checkAt: -Infinity, floor: 0 });
  try {
    return work();
  } finally {
    Object.assign(meter, outer);
  }
}

function passFloor(): void {
  if (meter.left < 0) throw new CostLimitError();
  setLeft(meter.left, COST_BETWEEN_CHECKS);
  try {
    interrupt?.();
  } catch (cause) {
    throw new Interruption('interrupted', { cause });
  }
}
