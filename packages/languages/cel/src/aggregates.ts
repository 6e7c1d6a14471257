import { setField } from '@kube-usher/admission-types';
import type { Activation, Run } from './activation.ts';
import { atCompileTime, charge } from './cost.ts';
import { noSuchOverload } from './errors.ts';
import type { Item, NodeOf } from './syntax.ts';
import { compileAs, constant, type Compiled, type Scope } from './scope.ts';
import { DYN, paramOf, type, typeText, unify, type Type } from './types.ts';
import { Box, isOptional, setEntry, Struct, type Entries, type Value } from './values.ts';

interface Element {
  readonly at: number;
  readonly type: Type;
  /** An empty optional gives `undefined`. */
  readonly run: (activation: Activation) => Value | undefined;
  readonly constant?: Value;
}

function compileItem({ optional, value }: Item, scope: Scope): Element {
  if (!optional) return { ...scope.compile(value, scope), at: value.at };
  const { type: wrapped, run } = compileAs(type('optional', DYN), value, scope);
  const unwrap = (found: Value): Value | undefined => (isOptional(found) ? found.content : noSuchOverload());
  return { at: value.at, type: paramOf(wrapped), run: (on) => unwrap(run(on)) };
}

function commonType(elements: readonly Element[], scope: Scope): Type {
  return elements.reduce((common, { type: next, at }) => {
    const unified = unify(common, next) ?? (scope.mixedLiterals ? DYN : undefined);
    return unified ?? scope.refuse(`expected type '${typeText(common)}' but found '${typeText(next)}'`, at);
  }, elements[0]?.type ?? DYN);
}

export function compileList(node: NodeOf<'list'>, scope: Scope): Compiled {
  const items = node.items.map((item) => compileItem(item, scope));
  const listType = type('list', commonType(items, scope));
  const constants = items.map((item) => item.constant);
  if (constants.every((value) => value !== undefined)) return constant(listType, constants);

  const run: Run = (on) => {
    charge(10 + items.length / 4);
    const list: Value[] = [];
    for (const item of items) {
      const value = item.run(on);
      if (value !== undefined) list.push(value);
    }
    return list;
  };
  return { type: listType, run };
}

export function compileMap(node: NodeOf<'map'>, scope: Scope): Compiled {
  const pairs = node.items.map((item) => ({
    key: { ...scope.compile(item.key, scope), at: item.key.at },
    value: compileItem(item, scope),
  }));
  const [keyType = DYN, valueType = DYN] = (['key', 'value'] as const).map((part) =>
    commonType(
      pairs.map((pair) => pair[part]),
      scope,
    ),
  );
  const build = (read: (element: Element) => Value | undefined): Value => {
    const entries: Entries = new Map();
    for (const pair of pairs) {
      const key = read(pair.key) ?? null;
      const value = read(pair.value);
      if (value !== undefined) setEntry(entries, key, value);
    }
    return new Box('map', entries);
  };

  const mapType = type('map', keyType, valueType);
  if (pairs.every(({ key, value }) => key.constant !== undefined && value.constant !== undefined)) {
    const map = atCompileTime(Infinity, () => build((element) => element.constant));
    return constant(mapType, map);
  }
  const run: Run = (on) => {
    charge(30 + pairs.length);
    return build((element) => element.run(on));
  };
  return { type: mapType, run };
}

/** The fields of an object's type are not declared, so it takes any. */
export function compileObject({ name, items, at }: NodeOf<'object'>, scope: Scope): Compiled {
  if (!scope.isObjectType(name)) scope.refuse(`undeclared reference to type '${name}'`, at);
  const entries = items.map((item) => ({ field: item.field, run: compileItem(item, scope).run }));
  const run: Run = (on) => {
    charge(40 + entries.length);
    const fields: Record<string, Value> = {};
    for (const entry of entries) {
      const value = entry.run(on);
      if (value !== undefined) setField(fields, entry.field, value);
    }
    return new Struct(name, fields);
  };
  return { type: DYN, run };
}
