export { CHECK_IDS } from './catalogue.ts';
export type { Level } from './check.ts';
export { compilePodSecurity, VERSIONS, type Finding } from './evaluate.ts';
