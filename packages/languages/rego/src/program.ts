import { TextMap } from '@kube-usher/admission-types';
import { namesOfModules } from './analysis/names.ts';
import { checkRecursion } from './analysis/recursion.ts';
import { buildRuleTree, type RuleNode } from './analysis/rule-tree.ts';
import { DEFAULT_BUDGET, withBudget } from './budget.ts';
import { compiling, EvaluationError, isStackOverflow } from './errors.ts';
import { outlineOf, type Outline } from './outline.ts';
import type { Context, IndexState, PrintListener } from './runtime/context.ts';
import { readData } from './runtime/documents.ts';
import { compileRule } from './runtime/rules.ts';
import type { Linker } from './runtime/unit.ts';
import type { RegoSource } from './source.ts';
import { parseModule, parseQuery } from './syntax/module.ts';
import type { RegoVersion } from './syntax/tree.ts';
import { toPlainJson, type Json } from './values/json.ts';
import type { Value } from './values/value.ts';

export interface CompileOptions {
  readonly version: RegoVersion;
}

export interface EvaluateOptions {
  /** JSON, which is read in place and never changed. */
  readonly input?: unknown;
  readonly data?: unknown;
  /**
   * A promise that the `data` object has not changed since the last call with this revision. Indexes over it are then
   * kept between calls. Without it, they last for one call.
   */
  readonly dataRevision?: string | number;
  /** The units of work after which evaluation ends with an `EvaluationError`. */
  readonly budget?: number;
  /** It is called about every millisecond. What it throws ends the evaluation, and reaches the caller as it is. */
  readonly checkpoint?: () => void;
  /** It receives each line of `print`. Without it, the arguments of `print` are not even evaluated. */
  readonly onPrint?: PrintListener;
}

export interface RegoProgram extends Outline {
  /** The value at a path such as `data.a.b`, with each set as a sorted list. Throws `EvaluationError`. */
  evaluate(path: string, options?: EvaluateOptions): Json | undefined;
}

/** Enough for modules of several megabytes, and spent in a few seconds by one that is made to be slow. */
const COMPILE_BUDGET = 40_000_000;
const MAX_REMEMBERED_PATHS = 256;

function withDefaults(source: string | RegoSource, index: number): Required<RegoSource> {
  const given: RegoSource = typeof source === 'string' ? { text: source } : source;
  const { text, file = `module-${index + 1}.rego`, lineOffset = 0, columnOffset = 0 } = given;
  return { text, file, lineOffset, columnOffset };
}

function link(sources: readonly Required<RegoSource>[], version: RegoVersion): { root: RuleNode; outline: Outline } {
  const modules = sources.map((source) => {
    const start = { file: source.file, line: source.lineOffset + 1, column: source.columnOffset + 1 };
    return compiling(start, () => parseModule(source, version));
  });
  return compiling(modules[0]?.at ?? { file: '', line: 1, column: 1 }, () => {
    const root = buildRuleTree(modules);
    const names = namesOfModules(modules, root);
    const linker: Linker = { root, dataReads: [], indexCount: 0 };
    const nodes = root.rulesUnder([]);
    for (const [id, node] of nodes.entries()) {
      node.id = id;
      compileRule(node, names, linker);
    }
    checkRecursion(nodes);
    return { root, outline: outlineOf(modules, linker) };
  });
}

function evaluatePath(root: RuleNode, keys: readonly string[], context: Context): Json | undefined {
  try {
    const value = readData(root, context, keys, []);
    return value === undefined ? undefined : toPlainJson(value);
  } catch (error) {
    if (isStackOverflow(error)) throw new EvaluationError('limit', 'a value or a chain of rules is nested too deeply');
    throw error;
  }
}

/** Compiles modules that may use each other's rules. Throws `CompileError`. */
export function compileRego(sources: readonly (string | RegoSource)[], { version }: CompileOptions): RegoProgram {
  if (!['v0', 'v1'].includes(version)) throw new TypeError('the Rego version must be "v0" or "v1"');
  const { root, outline } = withBudget(COMPILE_BUDGET, undefined, () => link(sources.map(withDefaults), version));
  let paths = new TextMap<readonly string[]>();
  let kept: { readonly revision: string | number; readonly data: unknown; readonly indexes: IndexState[] } | undefined;

  function keysOf(path: string): readonly string[] {
    let keys = paths.get(path);
    if (!keys) {
      if (paths.size >= MAX_REMEMBERED_PATHS) paths = new TextMap();
      paths.set(path, (keys = withBudget(COMPILE_BUDGET, undefined, () => parseQuery(path))));
    }
    return keys;
  }

  return {
    ...outline,
    evaluate(path, { input, data, dataRevision: revision, budget = DEFAULT_BUDGET, checkpoint, onPrint } = {}) {
      if (!(budget > 0)) throw new TypeError('the budget must be a positive number');
      const keys = keysOf(path);
      if (revision !== undefined && (kept?.revision !== revision || kept.data !== data))
        kept = { revision, data, indexes: [] };
      const context: Context = {
        input: input as Value | undefined,
        data: data as Value | undefined,
        hidden: undefined,
        replacements: undefined,
        onPrint,
        cache: [],
        indexes: [],
        lastingIndexes: revision === undefined ? undefined : kept?.indexes,
      };
      return withBudget(Math.min(budget, Number.MAX_SAFE_INTEGER), checkpoint, () => evaluatePath(root, keys, context));
    },
  };
}
