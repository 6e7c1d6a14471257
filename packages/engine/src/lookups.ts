// What steps may read besides the request. Whoever compiles the configuration says where it comes from.
import type { ReviewContext } from '@kube-usher/admission-types';
import type { LimitRange } from '@kube-usher/kubernetes';

export interface Lookups {
  /** Absent where no registry can be asked. */
  readonly digestOf?: DigestLookup | undefined;
  readonly limitRangesOf: LimitRangeLookup;
}

/** Why a digest cannot be checked where `digestOf` is absent. */
export const NO_REGISTRY = 'no registry is asked offline; usher asks with --lookup-digests';

/** A kind of object that a step reads from the cluster. A kind is watched only if some step names it. */
export type Lookup = 'LimitRange';

export type LimitRangeLookup = (namespace: string) => readonly LimitRange[];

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
