// What the names that are not variables mean in a module: rules, imports and functions.
import { quote } from '@kube-usher/admission-types';
import { DEPRECATED, findBuiltin } from '../builtins/index.ts';
import { CompileError } from '../errors.ts';
import type { Location } from '../source.ts';
import type { Module } from '../syntax/tree.ts';
import type { Callee } from './expressions.ts';
import type { RuleNode } from './rule-tree.ts';

export class ModuleNames {
  readonly module: Module;
  readonly root: RuleNode;
  readonly #imports = new Map<string, readonly string[]>();
  readonly #ruleNames: ReadonlySet<string>;

  /** `ruleNames` has the rules of every module of the same package. */
  constructor(module: Module, root: RuleNode, ruleNames: ReadonlySet<string>) {
    this.module = module;
    this.root = root;
    this.#ruleNames = ruleNames;
    for (const { alias, path, at } of module.imports) {
      if (module.version === 'v1' && this.#imports.has(alias)) {
        throw new CompileError(`the name ${quote(alias)} is imported twice`, at);
      }
      this.#imports.set(alias, path);
    }
  }

  /** The path from `data` or `input` that a name stands for. */
  pathOf(name: string): readonly string[] | undefined {
    if (name === 'data' || name === 'input') return [name];
    return (
      this.#imports.get(name) ?? (this.#ruleNames.has(name) ? ['data', ...this.module.packagePath, name] : undefined)
    );
  }

  /** The rule or builtin with this name. */
  find([first = '', ...rest]: readonly string[]): Callee | undefined {
    const [start, ...path] = this.pathOf(first) ?? [];
    if (start === undefined) return findBuiltin([first, ...rest].join('.'));
    const node = start === 'data' ? this.root.find([...path, ...rest]) : undefined;
    return node?.kind ? node : undefined;
  }

  callee(path: readonly string[], at: Location): Callee {
    const name = path.join('.');
    const callee = this.find(path);
    if (!callee) {
      throw new CompileError(`undefined function ${name}: it is neither a rule nor a supported builtin`, at);
    }
    if (this.module.version === 'v1' && DEPRECATED.has(callee.name)) {
      throw new CompileError(`the builtin ${name} is deprecated, and not part of Rego v1`, at);
    }
    return callee;
  }
}

export function namesOfModules(modules: readonly Module[], root: RuleNode): Map<Module, ModuleNames> {
  const packages = new Map<RuleNode, Set<string>>();
  return new Map(
    modules.map((module) => {
      const node = root.ensure(module.packagePath);
      const ruleNames = packages.get(node) ?? new Set();
      packages.set(node, ruleNames);
      for (const { name } of module.rules) ruleNames.add(name);
      return [module, new ModuleNames(module, root, ruleNames)];
    }),
  );
}
