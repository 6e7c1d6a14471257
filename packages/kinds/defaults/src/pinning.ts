import { errorAt, type SourceDocument } from '@kube-usher/documents';
import type { DigestPolicy } from '@kube-usher/engine';
import { parseImagePrefix, type ImagePrefix } from '@kube-usher/kubernetes';
import type { DefaultsSpec } from './schema.ts';

export interface Pinning {
  readonly prefixes: readonly ImagePrefix[];
  readonly policy: DigestPolicy;
  readonly usePullSecrets: boolean;
  readonly denies: boolean;
}

export function compilePinning(source: SourceDocument, spec: NonNullable<DefaultsSpec['pinDigests']>): Pinning {
  const hostsOf = (entries: readonly string[]): string[] =>
    entries.map((entry) => parseImagePrefix(entry)?.registry ?? entry);
  const hosts = hostsOf([...spec.registries, ...spec.otherHosts]);
  const plainHttpHosts = hostsOf(spec.plainHttpHosts);
  const unlisted = plainHttpHosts.findIndex((host) => !hosts.includes(host));
  if (unlisted !== -1) {
    throw errorAt(source, ['spec', 'pinDigests', 'plainHttpHosts', unlisted], 'is not in registries or otherHosts');
  }
  return {
    prefixes: spec.registries.flatMap((entry) => parseImagePrefix(entry) ?? []),
    policy: { hosts, plainHttpHosts, cacheSeconds: spec.cacheSeconds, staleSeconds: spec.staleSeconds },
    usePullSecrets: spec.usePullSecrets,
    denies: spec.onFailure === 'Deny',
  };
}
