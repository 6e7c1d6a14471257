import type { DigestLookup, DigestQuery } from '@kube-usher/engine';
import { withCache, type CacheOptions } from './cache.ts';
import { credentialsFor, parseDockerConfig } from './docker-config.ts';
import { agentTrusting } from './http.ts';
import { fetchDigest } from './manifest.ts';
import { readPullSecrets, type ReadObject } from './pull-secrets.ts';
import { reloadingFile } from './reloading-file.ts';

export interface DigestLookupOptions extends CacheOptions {
  /** A Docker `config.json`, whose credentials serve every namespace. */
  readonly dockerConfigFile?: string | undefined;
  /** Certificate authorities in PEM, trusted beside the public ones. */
  readonly caFile?: string | undefined;
  /** For pull secrets. */
  readonly readObject?: ReadObject | undefined;
  /** Hears when one of the files has changed for the worse. */
  readonly onError?: (message: string) => void;
  /** For a whole look-up, with its tokens and redirects. */
  readonly timeoutMs?: number;
}

/** Half of a webhook's default timeout, so that a last known digest is in good time. */
const TIMEOUT_MS = 5000;

/** Rejects if a file cannot be used. Both files are read again for each look-up that goes to a registry. */
export async function createDigestLookup(options: DigestLookupOptions = {}): Promise<DigestLookup> {
  const { dockerConfigFile, caFile, readObject, onError = () => undefined, timeoutMs = TIMEOUT_MS } = options;
  const mountedLogins = dockerConfigFile
    ? await reloadingFile(dockerConfigFile, parseDockerConfig, onError)
    : undefined;
  const agent = caFile ? await reloadingFile(caFile, agentTrusting, onError) : undefined;

  async function lookUp(query: DigestQuery): Promise<string> {
    const { registry, repository, policy, pullSecrets } = query;
    const signal = AbortSignal.timeout(timeoutMs);
    const secrets =
      pullSecrets && (await readPullSecrets(pullSecrets.namespace, pullSecrets.names, readObject, signal));
    const logins = [...(secrets?.logins ?? []), ...((await mountedLogins?.()) ?? [])];
    const access = { credentials: credentialsFor(logins, registry, repository), remarks: secrets?.remarks ?? [] };
    return fetchDigest(query, access, { policy, agent: await agent?.(), signal });
  }
  return withCache(lookUp, options);
}
