export { policyKind as kind } from './policy.ts';
