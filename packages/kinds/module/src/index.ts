export type { ModuleContext, ModuleHandler, ModuleResult } from './handler.ts';
export { ModuleError, type ModuleOptions } from './module-error.ts';
export { kindSchema, type ModuleSpec } from './schema.ts';
export { withMutatingModules, withValidatingModules, type WithModules } from './with-modules.ts';
