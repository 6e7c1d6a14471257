import type { DigestLookup } from '@kube-usher/engine';
import { createDigestLookup } from './digest-lookup.ts';

export const REGISTRY_FLAGS = {
  'docker-config': { description: 'a Docker config.json with registry credentials, reloaded when it changes' },
  'registry-ca-file': { description: 'further authorities to trust for registries, reloaded when it changes' },
} as const;

/** The part of a server's `Services` that is used here. */
export interface RegistryServices {
  readonly log: { error(fields: object, message: string): void };
  readonly cluster?: { read(path: string, signal?: AbortSignal): Promise<unknown> };
  readonly flags: Readonly<Partial<Record<keyof typeof REGISTRY_FLAGS, string>>>;
}

/** The function gives the look-up that a server's flags describe. It is made once, so known digests outlive a reload. */
export function createServerLookup(): (services: RegistryServices) => Promise<DigestLookup> {
  let digestOf: DigestLookup | undefined;
  return async ({ log, cluster, flags }) =>
    (digestOf ??= await createDigestLookup({
      dockerConfigFile: flags['docker-config'],
      caFile: flags['registry-ca-file'],
      readObject: cluster && ((path, signal) => cluster.read(path, signal)),
      onError: (message) => log.error({}, message),
    }));
}
