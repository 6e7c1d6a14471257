import type { ReviewContext } from '@kube-usher/admission-types';
import { errorAt, type SourceDocument } from '@kube-usher/documents';
import { parseImagePrefix, type ImagePrefix } from '@kube-usher/kubernetes';
import type { DefaultsSpec } from './schema.ts';

/** How a document lets its images be looked up. One object serves for as long as the document does. */
export interface DigestPolicy {
  /** The only hosts that may be contacted, for a manifest, for a token or in a redirect. `*.` is any one label. */
  readonly hosts: readonly string[];
  readonly plainHttpHosts: readonly string[];
  readonly cacheSeconds: number;
  readonly staleSeconds: number;
}

export interface DigestQuery {
  readonly registry: string;
  readonly repository: string;
  readonly tag: string;
  readonly policy: DigestPolicy;
  /** What is learned with these must serve no other namespace. */
  readonly pullSecrets?: { readonly namespace: string; readonly names: readonly string[] } | undefined;
  /**
   * A digest to check. It is the answer if the tag was seen to have it within `staleSeconds`. Otherwise the registry is
   * asked again, however fresh the cache is, and the answer is what it says.
   */
  readonly expected?: string | undefined;
}

export type DigestAnswer =
  | {
      readonly digest: string;
      /** Why the registry could not confirm it just now. */
      readonly unconfirmed?: string;
    }
  | { readonly failure: string };

/** Answers at once when it can, and otherwise by the time that `signal` aborts. A failed look-up is an answer. */
export type DigestLookup = (
  query: DigestQuery,
  context: Pick<ReviewContext, 'signal'>,
) => DigestAnswer | Promise<DigestAnswer>;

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
