import { charge } from '../budget.ts';
import { chargeKeys, lookup } from '../values/access.ts';
import { sortedKeysOf } from '../values/compare.ts';
import { isArray, isSet, Wrapped, type Value } from '../values/value.ts';
import type { Context, Frame, Step } from './context.ts';

interface LoopOptions {
  readonly keySlot: number;
  readonly itemSlot: number;
  /** The units for one turn. */
  readonly cost: number;
  /** Whether the order can show in a result. Only then are keys sorted, as OPA always has them. */
  readonly isOrdered: boolean;
}

type Loop = (collection: Value | undefined, frame: Frame, context: Context) => boolean;

/** Runs `next` for each key and item of a collection, until it returns true. */
export function loop({ keySlot, itemSlot, cost, isOrdered }: LoopOptions, next: Step): Loop {
  function turn(key: Value, item: Value | undefined, frame: Frame, context: Context): boolean {
    charge(cost);
    if (item === undefined) return false;
    frame[keySlot] = key;
    frame[itemSlot] = item;
    return next(frame, context);
  }

  return (collection, frame, context) => {
    if (typeof collection !== 'object' || collection === null) return false;
    if (isArray(collection)) {
      for (let index = 0; index < collection.length; index++) {
        if (turn(index, collection[index], frame, context)) return true;
      }
      return false;
    }
    const isSorted = isOrdered || context.onPrint !== undefined;
    if (!isSorted && !(collection instanceof Wrapped)) {
      const keys = Object.keys(collection);
      chargeKeys(keys.length);
      for (const key of keys) if (turn(key, collection[key], frame, context)) return true;
    } else if (isSet(collection)) {
      for (const member of isSorted ? collection.sorted() : collection.members) {
        if (turn(member, member, frame, context)) return true;
      }
    } else if (!(collection instanceof Wrapped) || collection.type === 'object') {
      for (const key of sortedKeysOf(collection)) {
        if (turn(key, lookup(collection, key), frame, context)) return true;
      }
    }
    return false;
  };
}
