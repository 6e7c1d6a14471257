// The arithmetic of one resource: which request and limit a container gets, and whether a Pod's sums stay in bounds.
import { greater, lesser, type Bounds } from './limit-ranges.ts';
import { WHOLE_UNIT, type Amount, type Amounts, type Side } from './resource-defaults.ts';

const MILLI = WHOLE_UNIT / 1000n;

export interface Wanted extends Amounts {
  /** The limit's document comes before the request's, so the request gives way. */
  readonly limitWins?: boolean;
}

/** The container's own amounts, with each absent one as near to the wanted one as is valid. */
export function fitAmounts(resource: string, own: Amounts, wanted: Wanted, bounds: Bounds): Amounts {
  const clamp = (amount: Amount | undefined): Amount | undefined =>
    amount && lesser(greater(amount, bounds.min), bounds.max);
  let limits = own.limits ?? clamp(wanted.limits);
  let requests = own.requests ?? clamp(wanted.requests);
  const { ratio } = bounds;

  if (requests && !own.requests) {
    const isFixed = own.limits !== undefined || wanted.limitWins;
    requests = lesser(requests, limits ? (isFixed ? limits : undefined) : bounds.defaultLimit);
    const limit = limits ?? bounds.defaultLimit;
    // Raising a request is the safer way to a ratio: a lower limit could kill the container.
    if (limit && ratio && exceeds(requests.value, limit.value, ratio.value)) {
      const least = nearest(resource, (limit.value * WHOLE_UNIT) / ratio.value, 1n, (value) =>
        exceeds(value, limit.value, ratio.value),
      );
      requests = lesser(least, limit);
    }
  }
  if (requests && limits && !own.limits) {
    const request = requests.value;
    if (ratio && request > 0n && exceeds(request, limits.value, ratio.value)) {
      limits = nearest(resource, (request * ratio.value) / WHOLE_UNIT, -1n, (value) =>
        exceeds(request, value, ratio.value),
      );
    }
    limits = greater(limits, requests);
  }
  return { requests, limits };
}

/** LimitRanger divides in floating point, so a pair that is exactly at the ratio can be over it. */
function exceeds(request: bigint, limit: bigint, ratio: bigint): boolean {
  const milli = (value: bigint): number => Number((value + MILLI - 1n) / MILLI);
  return (milli(limit) / milli(request)) * 1000 > milli(ratio);
}

/** `value` in whole bytes or millicores, or the next one in `direction` if that is still over. */
function nearest(resource: string, value: bigint, direction: bigint, isOver: (value: bigint) => boolean): Amount {
  const [unit, suffix] = resource === 'cpu' ? [MILLI, 'm'] : [WHOLE_UNIT, ''];
  let count = value / unit;
  if (isOver(count * unit)) count += direction;
  return { text: `${count}${suffix}`, value: count * unit };
}

export interface Share {
  readonly amounts: Amounts;
  /** An init container that is no sidecar ends before the next one starts. */
  readonly runsAlone: boolean;
}

/** Whether a Pod's totals break a LimitRange of type `Pod`. The shares are in the order in which containers start. */
export function breaksPodBounds(shares: readonly Share[], { min, max, ratio }: Bounds): boolean {
  if (!min && !max && !ratio) return false;
  const [request, limit] = [total(shares, 'requests'), total(shares, 'limits')];
  const isOutside = (sum: bigint | undefined): boolean =>
    sum !== undefined && (sum < (min?.value ?? sum) || sum > (max?.value ?? sum));
  if (isOutside(request) || isOutside(limit)) return true;
  return ratio !== undefined && request !== undefined && limit !== undefined && exceeds(request, limit, ratio.value);
}

function total(shares: readonly Share[], side: Side): bigint | undefined {
  let running = 0n;
  let peak: bigint | undefined;
  for (const { amounts, runsAlone } of shares) {
    // The API server copies a missing request from the limit.
    const amount = amounts[side] ?? amounts.limits;
    if (!amount) continue;
    const now = running + amount.value;
    if (peak === undefined || now > peak) peak = now;
    if (!runsAlone) running = now;
  }
  return peak;
}
