export { compileAdmissionPolicies, type BoundPolicy } from './admission-policies.ts';
export type { ValidationAction } from './admission-schema.ts';
export type { Verdict } from './policy.ts';
export { validationsSchema, variablesSchema, type ValidationsSpec } from './schema.ts';
export { compileValidations, type Failure, type Validate } from './validations.ts';
