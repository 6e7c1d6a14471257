export { sidecarKind as kind } from './kind.ts';
export { readStatus } from './status.ts';
export { uninject } from './uninject.ts';
