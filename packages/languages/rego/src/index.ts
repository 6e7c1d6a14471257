export { DEFAULT_BUDGET } from './budget.ts';
export { CompileError, EvaluationError } from './errors.ts';
export type { Outline } from './outline.ts';
export { compileRego, type CompileOptions, type EvaluateOptions, type RegoProgram } from './program.ts';
export type { PrintListener } from './runtime/context.ts';
export type { Location, RegoSource } from './source.ts';
export type { RegoVersion } from './syntax/tree.ts';
export type { Json } from './values/json.ts';
