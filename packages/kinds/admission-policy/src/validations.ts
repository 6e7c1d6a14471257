import type { AdmissionRequest, KubernetesObject } from '@kube-usher/admission-types';
import {
  CompileError,
  createActivation,
  createEnvironment,
  EvaluationError,
  VALIDATIONS_BUDGET,
} from '@kube-usher/cel';
import type { Activation, Environment, Expression } from '@kube-usher/cel';
import { errorAt, mapDocuments, type Path, type SourceDocument } from '@kube-usher/documents';
import type { Reason, ValidationsSpec } from './schema.ts';

export interface Failure {
  /** The validation's position. Absent for an error that is no one validation's, such as missing params. */
  readonly index?: number;
  readonly name?: string;
  readonly message: string;
  /** The expression could not be evaluated, as against being false. */
  readonly isError: boolean;
  /** Whether the expression uses `oldObject`, itself or through variables. */
  readonly readsOldObject: boolean;
  /** With `code`, the status of a denial. A `Policy` has them only where the validation gives a `reason`. */
  readonly reason?: Reason;
  readonly code?: number;
  /** Kubernetes denies for missing params or a failed audit annotation, whatever the binding's actions. */
  readonly alwaysDenies?: boolean;
}

export type Validate = (request: AdmissionRequest, namespace?: KubernetesObject) => readonly Failure[];

export const NO_FAILURES: readonly Failure[] = [];
export const CODES: Readonly<Record<Reason, number>> = {
  Unauthorized: 401,
  Forbidden: 403,
  RequestEntityTooLarge: 413,
  Invalid: 422,
};

const MAX_MESSAGE_BYTES = 5 * 1024;
const OUT_OF_BUDGET = 'validation failed due to running out of cost budget, no further validation rules will be run';

/** Compiles `spec.variables` and `spec.validations` of a document. A mistake is a `DocumentError` with its line. */
export function compileValidations(source: SourceDocument, spec: ValidationsSpec): Validate {
  const run = compileRules(source, spec, defineVariables(source, spec, false));
  return (request, namespace) => run(createActivation(request, VALIDATIONS_BUDGET, namespace));
}

/** Places a `CompileError` at a path below the document's `spec`. */
export function compileAt<T>(source: SourceDocument, path: Path, compile: () => T): T {
  try {
    return compile();
  } catch (error) {
    throw error instanceof CompileError ? errorAt(source, ['spec', ...path], error.message) : error;
  }
}

export function defineVariables(source: SourceDocument, spec: ValidationsSpec, hasParams: boolean): Environment {
  const environment = createEnvironment({ hasParams });
  spec.variables?.forEach(({ name, expression }, index) => {
    compileAt(source, ['variables', index, 'expression'], () => environment.define(name, expression));
  });
  return environment;
}

export function tryEvaluating<T>({ evaluate }: Expression<T>, activation: Activation): T | EvaluationError {
  try {
    return evaluate(activation);
  } catch (error) {
    if (error instanceof EvaluationError) return error;
    throw error;
  }
}

export function errorMessage(expression: string, error: EvaluationError, { budget }: Activation): string {
  return budget < 0 ? OUT_OF_BUDGET : `expression '${expression}' resulted in error: ${error.message}`;
}

/** As in Kubernetes, a computed message that is blank, long or on several lines gives way to the fixed one. */
function usableMessage(value: unknown): string | undefined {
  const text = typeof value === 'string' ? value.trim() : '';
  return text === '' || text.includes('\n') || Buffer.byteLength(text) > MAX_MESSAGE_BYTES ? undefined : text;
}

export function compileRules(
  source: SourceDocument,
  { validations = [] }: ValidationsSpec,
  environment: Environment,
): (activation: Activation) => readonly Failure[] {
  const rules = mapDocuments([...validations.entries()], ([index, validation]) => {
    const { name, expression, message = '', messageExpression, reason } = validation;
    const test = compileAt(source, ['validations', index, 'expression'], () => environment.compile(expression, 'bool'));
    const explain = compileAt(source, ['validations', index, 'messageExpression'], () =>
      messageExpression ? environment.compile(messageExpression, 'string') : undefined,
    );
    const identity = { index, ...(name !== undefined && { name }), readsOldObject: test.reads.has('oldObject') };
    const fixed = message.trim() || `failed expression: ${expression.trim()}`;
    const violation = { ...identity, ...(reason && { reason, code: CODES[reason] }), message: fixed, isError: false };
    return { expression, test, explain, identity, violation };
  });

  return (activation) => {
    let failures: Failure[] | undefined;
    for (const { expression, test, explain, identity, violation } of rules) {
      const result = tryEvaluating(test, activation);
      if (result === true) continue;
      // The rest go unchecked, so this must not pass for one validation's failure, which could be excused.
      if (activation.budget < 0) return [{ message: OUT_OF_BUDGET, isError: true, readsOldObject: true }];
      failures ??= [];
      if (result === false) {
        const message = explain && usableMessage(tryEvaluating(explain, activation));
        failures.push(message === undefined ? violation : { ...violation, message });
      } else failures.push({ ...identity, message: errorMessage(expression, result, activation), isError: true });
    }
    return failures ?? NO_FAILURES;
  };
}
