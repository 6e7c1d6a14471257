import { charge } from '../budget.ts';
import { EvaluationError } from '../errors.ts';
import { objectOf, RegoSet } from '../values/collections.ts';
import { equal } from '../values/compare.ts';
import { DistinctValues } from '../values/distinct.ts';
import type { Value } from '../values/value.ts';

/** One solution of an object rule. `isMember` says that the value belongs in a set at those keys. */
export type Contribution = readonly [value: Value, isMember: boolean, ...keys: Value[]];

export function duplicateKey(): never {
  throw new EvaluationError('conflict', 'object keys must be unique');
}

/** Collects what rules such as `limits[container].cpu := value` put in nested objects. */
export class ObjectTree {
  readonly #keys = new DistinctValues();
  readonly #children: (ObjectTree | { readonly members: RegoSet } | { readonly value: Value })[] = [];

  addAll(prefix: readonly Value[], contributions: readonly Contribution[]): void {
    for (const [value, isMember, ...keys] of contributions) this.add([...prefix, ...keys], value, isMember);
  }

  add(path: readonly Value[], value: Value, isMember: boolean, depth = 0): void {
    charge(12);
    const position = this.#keys.intern(path[depth] as Value);
    const isLast = depth === path.length - 1;
    const child = (this.#children[position] ??= !isLast
      ? new ObjectTree()
      : isMember
        ? { members: new RegoSet() }
        : { value });
    if (child instanceof ObjectTree && !isLast) child.add(path, value, isMember, depth + 1);
    else if (child instanceof ObjectTree || !isLast) duplicateKey();
    else if ('members' in child && isMember) child.members.add(value);
    else if ('members' in child || isMember || !equal(child.value, value)) duplicateKey();
  }

  build(): Value {
    return objectOf(
      this.#children.map((child, position) => [
        this.#keys.list[position] as Value,
        child instanceof ObjectTree ? child.build() : 'members' in child ? child.members : child.value,
      ]),
    );
  }
}
