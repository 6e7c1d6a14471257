export { ModuleError, withMutatingModules, withValidatingModules } from '@kube-usher/kind-module';
export type { ModuleContext, ModuleHandler, ModuleResult } from '@kube-usher/kind-module';
