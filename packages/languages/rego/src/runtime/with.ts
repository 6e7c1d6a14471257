import type { Modifier } from '../analysis/expressions.ts';
import type { RuleNode } from '../analysis/rule-tree.ts';
import { charge } from '../budget.ts';
import { lookup } from '../values/access.ts';
import { objectOf } from '../values/collections.ts';
import { entriesOf } from '../values/entries.ts';
import { isObject, type Value } from '../values/value.ts';
import { invoke, noteUse } from './calls.ts';
import type { Context, Frame, Getter, Replacement } from './context.ts';
import type { Unit } from './unit.ts';

/** A context in which nothing has been computed yet. */
function changed(context: Context, changes: Partial<Context>): Context {
  charge(20);
  return { ...context, ...changes, cache: [], indexes: [], lastingIndexes: undefined };
}

function withValueAt(document: Value | undefined, [key, ...rest]: readonly string[], value: Value): Value {
  if (key === undefined) return value;
  const object = isObject(document) ? document : {};
  return objectOf([...entriesOf(object), [key, withValueAt(lookup(object, key), rest, value)]]);
}

function subtree(node: RuleNode): RuleNode[] {
  charge(4);
  return [node, ...node.children.flatMap(subtree)];
}

function compileModifier(modifier: Modifier, unit: Unit): (frame: Frame, context: Context) => Partial<Context> {
  if (modifier.kind === 'function') {
    const { target, replacement: callee } = modifier;
    noteUse(callee, unit);
    // A replacement sees the original functions, so it can call the one that it stands in for.
    const call: Replacement = (values, context) =>
      invoke(callee, values, changed(context, { replacements: undefined }));
    return (_, { replacements }) => ({ replacements: new Map(replacements).set(target, call) });
  }
  // The value is a constant or a variable, so it is defined.
  const getValue = unit.compileExpr(modifier.value, unit) as (frame: Frame, context: Context) => Value;
  if (modifier.kind === 'result') {
    return (frame, context) => {
      const result = getValue(frame, context);
      return { replacements: new Map(context.replacements).set(modifier.target, () => result) };
    };
  }
  const { path } = modifier;
  if (modifier.kind === 'input') {
    return (frame, context) => ({ input: withValueAt(context.input, path, getValue(frame, context)) });
  }
  const node = unit.linker.root.find(path);
  const nodes = node ? subtree(node) : [];
  return (frame, context) => {
    charge(4 * (nodes.length + (context.hidden?.size ?? 0)));
    const hidden = new Set([...(context.hidden ?? []), ...nodes]);
    return { data: withValueAt(context.data, path, getValue(frame, context)), hidden };
  };
}

/** Makes a getter run in the context that the modifiers describe. */
export function withModifiers(getter: Getter, modifiers: readonly Modifier[], unit: Unit): Getter {
  if (modifiers.length === 0) return getter;
  const changes = modifiers.map((modifier) => compileModifier(modifier, unit));
  return (frame, outer) => {
    let context = outer;
    for (const change of changes) {
      charge(4 * (context.replacements?.size ?? 0));
      context = changed(context, change(frame, context));
    }
    return getter(frame, context);
  };
}
