import { setField } from '@kube-usher/admission-types';
import { charge } from '../budget.ts';
import { compare } from './compare.ts';
import { DistinctValues } from './distinct.ts';
import { Wrapped, type Entry, type MapValue, type RegoObject, type SetValue, type Value } from './value.ts';

/** V8 hashes a very long property name by its length alone, so longer keys go in a `RegoMap`. */
const MAX_PROPERTY_LENGTH = 1024;

/** A set. It is filled by the code that creates it, and never changes once a policy can see it. */
export class RegoSet extends Wrapped implements SetValue {
  readonly #members = new DistinctValues();
  #sorted: readonly Value[] | undefined;

  static of(members: Iterable<Value>): RegoSet {
    const set = new RegoSet();
    for (const member of members) set.add(member);
    return set;
  }

  get type(): 'set' {
    return 'set';
  }

  get members(): readonly Value[] {
    return this.#members.list;
  }

  sorted(): readonly Value[] {
    const { list } = this.#members;
    return list.length < 2 ? list : (this.#sorted ??= list.toSorted(compare));
  }

  has(value: Value): boolean {
    return this.#members.find(value) >= 0;
  }

  add(value: Value): void {
    this.#members.intern(value);
  }
}

/** An object with a key that cannot be a property name. Like a set, it never changes once a policy can see it. */
export class RegoMap extends Wrapped implements MapValue {
  readonly #keys = new DistinctValues();
  readonly #values: Value[] = [];

  get type(): 'object' {
    return 'object';
  }

  get keys(): readonly Value[] {
    return this.#keys.list;
  }

  get(key: Value): Value | undefined {
    const position = this.#keys.find(key);
    return position < 0 ? undefined : this.#values[position];
  }

  set(key: Value, value: Value): void {
    this.#values[this.#keys.intern(key)] = value;
  }
}

export function isPropertyName(key: Value): key is string {
  return typeof key === 'string' && key.length <= MAX_PROPERTY_LENGTH;
}

/** Builds a plain object, and moves to a `RegoMap` at the first key that needs one. */
export class ObjectBuilder {
  readonly #plain: Record<string, Value> = {};
  #map: RegoMap | undefined;

  get(key: Value): Value | undefined {
    if (this.#map) return this.#map.get(key);
    return isPropertyName(key) && Object.hasOwn(this.#plain, key) ? this.#plain[key] : undefined;
  }

  set(key: Value, value: Value): this {
    charge(10);
    if (!this.#map && isPropertyName(key)) {
      setField(this.#plain, key, value);
      return this;
    }
    if (!this.#map) {
      this.#map = new RegoMap();
      for (const [name, held] of Object.entries(this.#plain)) this.#map.set(name, held);
    }
    this.#map.set(key, value);
    return this;
  }

  build(): RegoObject {
    return this.#map ?? this.#plain;
  }
}

/** The last value of a repeated key counts. */
export function objectOf(entries: Iterable<Entry>): RegoObject {
  const builder = new ObjectBuilder();
  for (const [key, value] of entries) builder.set(key, value);
  return builder.build();
}

/** For an object, keys and values alternate in `items`. */
export function collectionOf(shape: 'array' | 'set' | 'object', items: readonly Value[]): Value {
  charge(6 + items.length);
  if (shape !== 'object') return shape === 'set' ? RegoSet.of(items) : items;
  const builder = new ObjectBuilder();
  for (let index = 0; index < items.length; index += 2) builder.set(items[index] as Value, items[index + 1] as Value);
  return builder.build();
}
