export { createDigestLookup, type DigestLookupOptions } from './digest-lookup.ts';
export type { ReadObject } from './pull-secrets.ts';
export { createServerLookup, REGISTRY_FLAGS } from './server-lookup.ts';
