export { CHECK_IDS } from './catalogue.ts';
export type { Level } from './check.ts';
export { checksOf, compilePodSecurity, VERSIONS, type Finding as PodSecurityFinding } from './evaluate.ts';
