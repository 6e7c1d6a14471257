export { compileDefaults, needsLimitRanges, type DefaultingLookups } from './engine.ts';
export { inspectDefaults, type DefaultsReport } from './inspect.ts';
export type { LimitRange, LimitRangeLookup } from './limit-ranges.ts';
export type { DigestAnswer, DigestLookup, DigestPolicy, DigestQuery } from './pinning.ts';
export { kindSchema, type DefaultsSpec } from './schema.ts';
