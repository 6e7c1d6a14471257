// The rules of all modules, arranged by their place under `data`.
import { charge } from '../budget.ts';
import { CompileError } from '../errors.ts';
import type { Context, Frame } from '../runtime/context.ts';
import type { Location } from '../source.ts';
import type { Module, Rule, Term } from '../syntax/tree.ts';
import { DistinctValues } from '../values/distinct.ts';
import { valueText } from '../values/text.ts';
import type { Value } from '../values/value.ts';

/** The keys of a path as far as they are known. `undefined` stands for any key. */
export type KnownPath = readonly (Value | undefined)[];

/** An `object` rule has keys in its head that are known only when it runs. */
export type RuleKind = 'value' | 'function' | 'set' | 'object';

export interface Definition {
  readonly rule: Rule;
  readonly module: Module;
  /** The keys of the head from the first that is not a constant. */
  readonly keys: readonly Term[];
}

/** What some code depends on. */
export class Uses {
  readonly nodes = new Set<RuleNode>();
  /** Whether it reads `input` or the clock, which differ between evaluations over the same `data`. */
  readsRequest = false;
  prints = false;

  include({ readsRequest, prints }: Uses): void {
    this.readsRequest ||= readsRequest;
    this.prints ||= prints;
  }
}

export class RuleNode {
  readonly path: readonly Value[];
  readonly children: RuleNode[] = [];
  readonly #keys = new DistinctValues();
  readonly definitions: Definition[] = [];
  kind: RuleKind | undefined;
  arity = 0;

  // The fields below are filled in when the rules are compiled.
  readonly uses = new Uses();
  /** Its place in an evaluation's cache. */
  id = 0;
  frameSize = 0;
  /** Runs the definitions. An `object` rule gives a list of `[value, isMember, ...keys]`. */
  run: (frame: Frame, context: Context) => Value | undefined = () => undefined;

  constructor(path: readonly Value[]) {
    this.path = path;
  }

  get key(): Value {
    return this.path.at(-1) ?? null;
  }

  get name(): string {
    const step = (key: Value): string =>
      typeof key === 'string' && /^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${valueText(key)}]`;
    return `data${this.path.map(step).join('')}`;
  }

  /** Where the first rule at or under this node stands. */
  get location(): Location | undefined {
    return this.rulesUnder([])[0]?.definitions[0]?.rule.at;
  }

  child(key: Value): RuleNode | undefined {
    const position = this.#keys.find(key);
    return position < 0 ? undefined : this.children[position];
  }

  /** The children that a key may name. */
  childrenAt(key: Value | undefined): readonly RuleNode[] {
    if (key === undefined) return this.children;
    const child = this.child(key);
    return child ? [child] : [];
  }

  find(path: readonly Value[]): RuleNode | undefined {
    return path.reduce<RuleNode | undefined>((node, key) => node?.child(key), this);
  }

  ensure(path: readonly Value[]): RuleNode {
    return path.reduce<RuleNode>((node, key) => {
      charge(node.path.length);
      return (node.children[node.#keys.intern(key)] ??= new RuleNode([...node.path, key]));
    }, this);
  }

  /** The nodes with rules that reading `path` from here may reach, this one included. */
  rulesUnder(path: KnownPath, depth = 0): RuleNode[] {
    charge(4);
    const below = this.childrenAt(path[depth]).flatMap((child) => child.rulesUnder(path, depth + 1));
    return this.kind ? [this, ...below] : below;
  }
}

function addRule(root: RuleNode, module: Module, rule: Rule): void {
  const firstOpen = rule.path.findIndex(({ kind }) => kind !== 'scalar');
  const fixed = rule.path.slice(0, firstOpen < 0 ? undefined : firstOpen);
  const keys = rule.path.slice(fixed.length);
  const values = fixed.map((key) => (key.kind === 'scalar' ? key.value : null));
  const node = root.ensure([...module.packagePath, rule.name, ...values]);
  const arity = rule.parameters.length;
  const kind = arity > 0 ? 'function' : keys.length > 0 ? 'object' : rule.isMultiValue ? 'set' : 'value';
  const first = node.definitions[0]?.rule;
  if (first && (node.kind !== kind || node.arity !== arity || first.isMultiValue !== rule.isMultiValue)) {
    throw new CompileError(`conflicting rules ${node.name} found: this one is of another kind than the first`, rule.at);
  }
  if (keys.length > 0 && (arity > 0 || rule.isDefault || rule.branches.length > 1)) {
    throw new CompileError(
      'the name of a function, or of a rule with "default" or "else", takes only scalars',
      rule.at,
    );
  }
  if (rule.isDefault && node.definitions.some((other) => other.rule.isDefault)) {
    throw new CompileError(`multiple default rules ${node.name} found`, rule.at);
  }
  Object.assign(node, { kind, arity }).definitions.push({ rule, module, keys });
}

export function buildRuleTree(modules: readonly Module[]): RuleNode {
  const root = new RuleNode([]);
  for (const module of modules) {
    root.ensure(module.packagePath);
    for (const rule of module.rules) addRule(root, module, rule);
  }
  for (const node of root.rulesUnder([])) {
    const inner =
      node.kind === 'object' ? node.rulesUnder([]).find(({ kind }) => kind === 'function') : node.children[0];
    if (inner) throw new CompileError(`rule ${node.name} conflicts with ${inner.name}`, node.location as Location);
  }
  return root;
}
