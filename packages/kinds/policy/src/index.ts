export { DEFAULT_RULES } from './coverage.ts';
export { exceptionSchema, type ExceptionSpec } from './exception-schema.ts';
export { policySchema, type PolicySpec } from './policy-schema.ts';
export type { Action, ExceptionSummary, PolicySummary, UsedException, Validation, Violation } from './result.ts';
export { compileValidator, type Validator, type ValidatorOptions } from './validator.ts';
