// A review stays synchronous unless a step must wait, since a promise for each step would cost more than most steps do.
import { keepBudget } from './budget.ts';

export type Awaitable<T> = T | Promise<T>;

/** Calls `next` with the value: at once if it is there, and otherwise when it comes, under the same budget. */
export function andThen<T, Result>(value: Awaitable<T>, next: (value: T) => Awaitable<Result>): Awaitable<Result> {
  if (!isPromise(value)) return next(value);
  const resume = keepBudget();
  return value.then((ready) => resume(() => next(ready)));
}

/** `Promise.all`, but it gives the list at once when no entry is a promise. */
export function allOf<T>(values: readonly Awaitable<T>[]): Awaitable<readonly T[]> {
  return values.some(isPromise) ? Promise.all(values) : (values as readonly T[]);
}

export function isPromise<T>(value: Awaitable<T>): value is Promise<T> {
  return typeof (value as Partial<Promise<T>> | undefined)?.then === 'function';
}
