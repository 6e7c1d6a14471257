import type { AdmissionRequest } from '@kube-usher/admission-types';
import { createActivation, type Activation, type Run } from './activation.ts';
import { compile } from './compile.ts';
import { charge, CONDITIONS_BUDGET, EXPRESSION_COST_LIMIT, meter } from './cost.ts';
import { EvaluationError, fail, refuser } from './errors.ts';
import { parse } from './parse.ts';
import type { Variable } from './scope.ts';
import { typeText } from './types.ts';
import { kindOf, typeName, type Kind, type Value } from './values.ts';

interface Results {
  bool: boolean;
  string: string;
  null_type: null;
}

export interface Expression<T> {
  /** Throws an `EvaluationError` when the expression has no value, or one of the wrong type. */
  readonly evaluate: (activation: Activation) => T;
  /** Which of `object`, `oldObject`, `request`, `params` and `namespaceObject` it uses, variables included. */
  readonly reads: ReadonlySet<string>;
}

/** The expressions of one policy. Both methods throw a `CompileError` for an expression that cannot be used. */
export interface Environment {
  /** Declares `variables.<name>` for later expressions. It is evaluated on first use, once for each activation. */
  define(name: string, expression: string): void;
  compile<T extends keyof Results>(expression: string, ...results: [T, ...T[]]): Expression<Results[T]>;
}

export function createEnvironment({ hasParams = false } = {}): Environment {
  const variables = new Map<string, Variable>();
  let slots = 0;

  const compileText = (source: string, results?: readonly Kind[]): Variable => {
    const refuse = refuser(source);
    const reads = new Set<string>();
    const { type, run } = compile(parse(source, refuse), { hasParams, variables, locals: [], reads, refuse, compile });
    if (results && type.name !== 'dyn' && !results.includes(type.name as Kind)) {
      refuse(wrongResult(results, typeText(type)), 0);
    }
    return { run: metered(run), reads };
  };

  return {
    define(name, expression) {
      const { run, reads } = compileText(expression);
      variables.set(name, { run: remembered(name, slots++, run), reads });
    },
    compile<T extends keyof Results>(expression: string, ...results: T[]) {
      const { run, reads } = compileText(expression, results);
      const evaluate = (on: Activation): Results[T] => {
        const value = run(on);
        const kind = kindOf(value);
        return results.includes(kind as T) ? (value as Results[T]) : fail(wrongResult(results, typeName(kind)));
      };
      return { evaluate, reads };
    },
  };
}

/** Compiles one of a webhook's `matchConditions`. The function throws when the expression has no boolean value. */
export function compileCondition(expression: string): (request: AdmissionRequest) => boolean {
  const { evaluate } = createEnvironment().compile(expression, 'bool');
  return (request) => evaluate(createActivation(request, CONDITIONS_BUDGET));
}

function wrongResult(expected: readonly Kind[], found: string): string {
  return `must evaluate to ${expected.join(' or ')} but got ${found}`;
}

/** Gives an expression a limit of its own, and takes what it spends from the activation's budget. */
function metered(run: Run): Run {
  return (on) => {
    const outer = meter.left;
    const limit = Math.min(EXPRESSION_COST_LIMIT, on.budget);
    meter.left = limit;
    try {
      const value = run(on);
      charge(0);
      return value;
    } catch (error) {
      // Thousands of variables, each built on the last, can exhaust the stack.
      throw (error as Error).name === 'RangeError' ? new EvaluationError('nested too deeply') : error;
    } finally {
      // Work that was refused was not done, so it costs no more than the limit.
      on.budget -= limit - Math.max(meter.left, -1);
      meter.left = outer;
    }
  };
}

function remembered(name: string, slot: number, run: Run): Run {
  const evaluate = (on: Activation): Value | EvaluationError => {
    const { locals } = on;
    on.locals = [];
    try {
      return run(on);
    } catch (error) {
      if (!(error instanceof EvaluationError)) throw error;
      return new EvaluationError(`composited variable "${name}" fails to evaluate: ${error.message}`);
    } finally {
      on.locals = locals;
    }
  };
  return (on) => {
    let value = on.variables[slot];
    if (value === undefined) value = on.variables[slot] = evaluate(on);
    if (value instanceof EvaluationError) throw value;
    return value;
  };
}
