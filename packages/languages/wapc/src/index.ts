export { GuestError, type GuestFailure } from './guest-error.ts';
export { compileGuest, type CompiledGuest } from './compile.ts';
export { startGuest, type Guest, type GuestOptions } from './pool.ts';
export type { CallOptions } from './waiting.ts';
