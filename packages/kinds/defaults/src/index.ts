export { defaultsKind as kind } from './kind.ts';
