/**
 * What is known of a value before it is evaluated. A type is never narrower than the one that Kubernetes would infer,
 * so nothing that Kubernetes accepts is refused. A one-letter name is a type parameter.
 */
export interface Type {
  readonly name: string;
  readonly params: readonly Type[];
  /** Only for the objects whose fields are declared: `request`, `namespaceObject` and their parts. */
  readonly fields?: ReadonlyMap<string, Type>;
}

export type Bindings = Map<string, Type>;

/** A type can double at each step of a short expression, so what lies deeper than this is forgotten. */
const MAX_DEPTH = 5;

function depthOf({ params }: Type): number {
  return 1 + Math.max(0, ...params.map(depthOf));
}

export function type(name: string, ...params: Type[]): Type {
  return { name, params: params.map((param) => (depthOf(param) < MAX_DEPTH ? param : DYN)) };
}

export const DYN = type('dyn');
export const BOOL = type('bool');
export const INT = type('int');
export const STRING = type('string');

export function paramOf({ params }: Type, index = 0): Type {
  return params[index] ?? DYN;
}

export function typeText({ name, params }: Type): string {
  return params.length === 0 ? name : `${name}(${params.map(typeText).join(', ')})`;
}

/** Reads a list of types, such as `string, map<K, list<V>>`. */
export function parseTypes(text: string): Type[] {
  const tokens = text.match(/\w+|[<>]/g) ?? [];
  const read = (): Type[] => {
    const types: Type[] = [];
    for (let name = tokens.shift(); name !== undefined && name !== '>'; name = tokens.shift()) {
      types.push(type(name, ...(tokens[0] === '<' && tokens.shift() ? read() : [])));
    }
    return types;
  };
  return read();
}

/** The type that covers both, if there is one. */
export function unify(a: Type, b: Type): Type | undefined {
  if (a === b) return a;
  if (a.name === 'dyn' || b.name === 'dyn') return DYN;
  if (a.name !== b.name) return a.name === 'null_type' || b.name === 'null_type' ? DYN : undefined;
  const params = a.params.map((param, index) => unify(param, paramOf(b, index)));
  return params.every((param) => param !== undefined) ? { ...a, params } : undefined;
}

/** Whether a parameter takes an argument. Records what its type parameters stand for. */
export function accepts(parameter: Type, argument: Type, bindings: Bindings = new Map()): boolean {
  if (parameter.name.length === 1) {
    const unified = unify(bindings.get(parameter.name) ?? argument, argument);
    if (unified) bindings.set(parameter.name, unified);
    return unified !== undefined;
  }
  if (parameter.name !== 'dyn' && argument.name !== 'dyn' && parameter.name !== argument.name) return false;
  return parameter.params.every((param, index) => accepts(param, paramOf(argument, index), bindings));
}

export function substitute({ name, params }: Type, bindings: Bindings): Type {
  if (name.length === 1) return bindings.get(name) ?? DYN;
  return type(name, ...params.map((param) => substitute(param, bindings)));
}
