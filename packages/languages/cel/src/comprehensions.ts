import type { Activation, Run } from './activation.ts';
import { charge } from './cost.ts';
import { fail, noSuchOverload, type EvaluationError } from './errors.ts';
import { sortByKeys } from './list-library.ts';
import { asBool, attempt } from './operators.ts';
import type { Node, NodeOf } from './syntax.ts';
import { compileAs, type Compiled, type Scope } from './scope.ts';
import { BOOL, DYN, INT, paramOf, type, typeText, type Type } from './types.ts';
import { Box, entriesOf, isList, isOptional, keysOf, kindOf, lookUp, NONE, setEntry, toOptional } from './values.ts';
import { typeName, type Entries, type List, type MapValue, type Value } from './values.ts';

/** A macro's range and arguments, compiled. */
interface Loop {
  readonly range: Run;
  /** The type of the first variable. */
  readonly keyType: Type;
  /** Sets the variables for one step, and returns the first of them. */
  readonly enter: (on: Activation, range: Value, item: Value, index: number) => Value;
  readonly filter: Run | undefined;
  readonly body: Compiled;
}

interface Macro {
  /** For each number of arguments that it takes, how many are variables. Then come an optional filter, and the body. */
  readonly variables: Readonly<Record<number, number>>;
  readonly body: Type;
  readonly build: (loop: Loop) => Compiled;
}

function itemsOf(range: Value): List {
  if (isList(range)) return range;
  if (kindOf(range) === 'map') return keysOf(range as MapValue);
  return fail(`got '${typeName(kindOf(range))}', expected iterable type`);
}

function quantifier(decisive: boolean): Macro['build'] {
  return ({ range, enter, body: { run: test } }) => ({
    type: BOOL,
    run(on) {
      const values = range(on);
      let error: EvaluationError | undefined;
      let index = 0;
      for (const item of itemsOf(values)) {
        enter(on, values, item, index++);
        const value = attempt(test, on);
        if (value === decisive) return decisive;
        if (typeof value !== 'boolean') error ??= value;
      }
      if (error) throw error;
      return !decisive;
    },
  });
}

/** Builds a result from the body's value at each step that passes the filter. */
function collect<T>(
  { range, enter, filter, body }: Loop,
  start: () => T,
  add: (to: T, value: Value, key: Value) => void,
) {
  return (on: Activation): T => {
    const values = range(on);
    const result = start();
    let index = 0;
    for (const item of itemsOf(values)) {
      const key = enter(on, values, item, index++);
      if (!filter || asBool(filter(on))) add(result, body.run(on), key);
    }
    return result;
  };
}

const newList = (): Value[] => [];
const newMap = (): Box<Entries> => new Box<Entries>('map', new Map());

function passing(loop: Loop): (on: Activation) => List {
  return collect(loop, newList, (list, value, key) => asBool(value) && list.push(key));
}

function insert(map: Box<Entries>, value: Value, key: Value): void {
  charge(2);
  if (lookUp(map, key) !== undefined) {
    fail(`insert failed: key ${typeof key === 'object' ? kindOf(key) : String(key).slice(0, 256)} already exists`);
  }
  setEntry(map.content, key, value);
}

function insertAll(map: Box<Entries>, entries: Value): void {
  if (kindOf(entries) !== 'map') noSuchOverload();
  for (const [key, value] of entriesOf(entries as MapValue)) insert(map, value, key);
}

const existsOne: Macro['build'] = (loop) => {
  const run = passing(loop);
  return { type: BOOL, run: (on) => run(on).length === 1 };
};

const transformList: Macro['build'] = (loop) => ({
  type: type('list', loop.body.type),
  run: collect(loop, newList, (list, value) => list.push(value)),
});

const filter: Macro['build'] = (loop) => ({ type: type('list', loop.keyType), run: passing(loop) });

const sortBy: Macro['build'] = (loop) => {
  const range: Run = (on) => {
    const list = loop.range(on);
    return isList(list) ? list : noSuchOverload();
  };
  const pairs = collect<[Value, Value][]>({ ...loop, range }, Array, (list, key, item) => list.push([key, item]));
  return { type: type('list', loop.keyType), run: (on) => sortByKeys(pairs(on)) };
};

const transformMap: Macro['build'] = (loop) => ({
  type: type('map', loop.keyType, loop.body.type),
  run: collect(loop, newMap, insert),
});

const transformMapEntry: Macro['build'] = (loop) => ({
  type: type('map', paramOf(loop.body.type, 0), paramOf(loop.body.type, 1)),
  run: collect(loop, newMap, insertAll),
});

function optionalMap(flatten: boolean): Macro['build'] {
  return ({ range, enter, body }) => ({
    type: type('optional', flatten ? paramOf(body.type) : body.type),
    run(on) {
      const optional = range(on);
      if (!isOptional(optional)) return noSuchOverload();
      if (optional.content === undefined) return NONE;
      enter(on, optional, optional.content, 0);
      return flatten ? body.run(on) : toOptional(body.run(on));
    },
  });
}

const MACROS = new Map<string, Macro>([
  ['all', { variables: { 2: 1, 3: 2 }, body: BOOL, build: quantifier(false) }],
  ['exists', { variables: { 2: 1, 3: 2 }, body: BOOL, build: quantifier(true) }],
  ['exists_one', { variables: { 2: 1, 3: 2 }, body: BOOL, build: existsOne }],
  ['existsOne', { variables: { 3: 2 }, body: BOOL, build: existsOne }],
  ['filter', { variables: { 2: 1 }, body: BOOL, build: filter }],
  ['map', { variables: { 2: 1, 3: 1 }, body: DYN, build: transformList }],
  ['sortBy', { variables: { 2: 1 }, body: DYN, build: sortBy }],
  ['transformList', { variables: { 3: 2, 4: 2 }, body: DYN, build: transformList }],
  ['transformMap', { variables: { 3: 2, 4: 2 }, body: DYN, build: transformMap }],
  ['transformMapEntry', { variables: { 3: 2, 4: 2 }, body: type('map', DYN, DYN), build: transformMapEntry }],
  ['optMap', { variables: { 2: 1 }, body: DYN, build: optionalMap(false) }],
  ['optFlatMap', { variables: { 2: 1 }, body: type('optional', DYN), build: optionalMap(true) }],
]);

/** How many of a call's arguments are variables, or `undefined` if the call is no comprehension. */
export function countVariables(name: string, argumentCount: number): number | undefined {
  return MACROS.get(name)?.variables[argumentCount];
}

/** One variable is a list's item or a map's key. Two are the index or key, and the value. */
function entering(slot: number, count: number): Loop['enter'] {
  if (count === 1) {
    return (on, _range, item) => {
      charge(3);
      return (on.locals[slot] = item);
    };
  }
  return (on, range, item, index) => {
    charge(3);
    const key = (on.locals[slot] = isList(range) ? index : item);
    on.locals[slot + 1] = isList(range) ? item : (lookUp(range as MapValue, item) ?? null);
    return key;
  };
}

export function compileComprehension({ name, target, args, at }: NodeOf<'call'>, scope: Scope): Compiled | undefined {
  const macro = MACROS.get(name);
  if (!macro || !target) return undefined;
  const count = macro.variables[args.length];
  const last = args.at(-1);
  if (!count || !last) scope.refuse(`'${name}' takes ${Object.keys(macro.variables).join(' or ')} arguments`, at);

  const range = scope.compile(target, scope);
  if (!(name.startsWith('opt') ? ['dyn', 'optional'] : ['dyn', 'list', 'map']).includes(range.type.name)) {
    scope.refuse(`'${name}' cannot range over type '${typeText(range.type)}'`, at);
  }
  const types = count === 2 && range.type.name === 'list' ? [INT, ...range.type.params] : range.type.params;
  const nameOf = (node: Node): string =>
    node.is === 'name' ? node.name : scope.refuse('argument must be a simple name', node.at);
  const locals = args.slice(0, count).map((node, index) => ({ name: nameOf(node), type: types[index] ?? DYN }));
  if (locals[0]?.name === locals[1]?.name) scope.refuse('the two variables must have different names', at);

  const inner = { ...scope, locals: [...scope.locals, ...locals] };
  const [condition] = args.slice(count, -1);
  return macro.build({
    range: range.run,
    keyType: types[0] ?? DYN,
    enter: entering(scope.locals.length, count),
    filter: condition && compileAs(BOOL, condition, inner).run,
    body: compileAs(macro.body, last, inner),
  });
}
