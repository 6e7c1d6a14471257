export { bindingKind, policyKind } from './admission-policies.ts';
