export { GuestError, type GuestFailure } from './guest-error.ts';
export { compileGuest, type CompiledGuest } from './compile.ts';
export { startGuest, type CallOptions, type Guest, type GuestOptions, type GuestReply } from './guest.ts';
