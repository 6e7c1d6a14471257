import type { Closure, Expr, Variable } from '../analysis/expressions.ts';
import { planBody } from '../analysis/plan.ts';
import { charge } from '../budget.ts';
import { ObjectBuilder, RegoSet } from '../values/collections.ts';
import { equal } from '../values/compare.ts';
import { isArray, isObject, isSet, type Value } from '../values/value.ts';
import { compileBody } from './bodies.ts';
import type { Context, Frame, Getter, Step } from './context.ts';
import { loop } from './loops.ts';
import { duplicateKey } from './object-tree.ts';
import type { Unit } from './unit.ts';

type Yielded = (frame: Frame, context: Context) => Value;

export function compileClosure(closure: Closure, outer: Unit): Getter {
  const { shape, head } = closure;
  const shared = outer.bindings.needs([closure]).filter((variable) => outer.bindings.bound.has(variable));
  const given = shape === 'every' ? [...shared, ...(head as Variable[])] : shared;
  const plan = planBody(closure.body, given, head, outer.slots);
  const unit = { ...outer, bindings: plan.bindings };
  const body = compileBody(plan, unit, shape === 'array');

  if (shape === 'none' || shape === 'every') {
    const holds = body(() => true);
    const fails: Step = (frame, context) => !holds(frame, context);
    if (shape === 'none') return fails;
    const [key, item] = head as [Variable, Variable];
    const getDomain = unit.compileExpr(closure.operands[0] as Expr, outer);
    const findFailure = loop({ keySlot: key.slot, itemSlot: item.slot, cost: 1, isOrdered: false }, fails);
    return (frame, context) => {
      const domain = getDomain(frame, context);
      return (isArray(domain) || isSet(domain) || isObject(domain)) && !findFailure(domain, frame, context);
    };
  }

  const [first, second] = head.map((expr) => unit.compileExpr(expr, unit)) as [Yielded, Yielded];
  const { slot } = unit.slots.variable();
  function collecting<Collector>(
    create: () => Collector,
    add: (collector: Collector, frame: Frame, context: Context) => void,
    finish: (collector: Collector) => Value,
  ): Getter {
    const run = body((frame, context) => {
      add(frame[slot] as Collector, frame, context);
      return false;
    });
    return (frame, context) => {
      charge(8);
      const collector = (frame[slot] = create());
      run(frame, context);
      return finish(collector);
    };
  }

  if (shape === 'array') {
    const push = (items: Value[], frame: Frame, context: Context): void => {
      charge(2);
      items.push(first(frame, context));
    };
    return collecting(
      (): Value[] => [],
      push,
      (items) => items,
    );
  }
  if (shape === 'set') {
    return collecting(
      () => new RegoSet(),
      (set, frame, context) => set.add(first(frame, context)),
      (set) => set,
    );
  }
  const put = (builder: ObjectBuilder, frame: Frame, context: Context): void => {
    const key = first(frame, context);
    const value = second(frame, context);
    const held = builder.get(key);
    if (held === undefined) builder.set(key, value);
    else if (!equal(held, value)) duplicateKey();
  };
  return collecting(
    () => new ObjectBuilder(),
    put,
    (builder) => builder.build(),
  );
}
