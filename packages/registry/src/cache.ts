import type { DigestAnswer, DigestLookup, DigestQuery } from '@kube-usher/kind-defaults';
import { LRUCache } from 'lru-cache';
import { hash } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { LookupError } from './lookup-error.ts';

export interface CacheOptions {
  /** The most tags that are remembered. The least recently used goes first. */
  readonly maxEntries?: number;
  /** A monotonic clock, in milliseconds. */
  readonly now?: () => number;
}

interface Entry {
  known?: { readonly digest: string; readonly at: number } | undefined;
  /** The last look-up got no verdict, and the registry is left in peace for a moment. */
  outage?: { readonly cause: string; readonly until: number } | undefined;
}

/** Puts a bounded cache before `fetchDigest`, shares each look-up, and answers by the deadline of each who waits. */
export function withCache(
  fetchDigest: (query: DigestQuery) => Promise<string>,
  { maxEntries = 10_000, now = () => performance.now() }: CacheOptions,
): DigestLookup {
  const entries = new LRUCache<string, Entry>({ max: maxEntries });
  const underWay = new Map<string, Promise<string | LookupError>>();

  async function refresh(key: string, query: DigestQuery): Promise<string | LookupError> {
    try {
      const digest = await fetchDigest(query);
      entries.set(key, { known: { digest, at: now() } });
      return digest;
    } catch (error) {
      if (!(error instanceof LookupError)) throw error;
      // A verdict is not kept, so an image that is pushed a moment later is found. It does end what we knew.
      if (error.retryInMs === undefined) entries.delete(key);
      else entries.set(key, { ...entries.get(key), outage: { cause: error.message, until: now() + error.retryInMs } });
      return error;
    }
  }

  function lastKnown(key: string, { policy }: DigestQuery, cause: string): DigestAnswer {
    const known = entries.get(key)?.known;
    const isRecent = known && now() - known.at < policy.staleSeconds * 1000;
    return isRecent ? { digest: known.digest, unconfirmed: cause } : { failure: cause };
  }

  async function wait(key: string, query: DigestQuery, signal: AbortSignal): Promise<DigestAnswer> {
    // One review's deadline does not end the look-up: others wait for it, and its answer serves the next Pod.
    const lookup = underWay.get(key) ?? refresh(key, query).finally(() => underWay.delete(key));
    underWay.set(key, lookup);
    const result = await Promise.race([lookup, whenAborted(signal)]);
    if (typeof result === 'string') return { digest: result };
    if (!result) return lastKnown(key, query, `${query.registry} did not answer before the review's deadline`);
    return result.retryInMs === undefined ? { failure: result.message } : lastKnown(key, query, result.message);
  }

  return (query, context) => {
    const key = keyOf(query);
    const { known, outage } = entries.get(key) ?? {};
    if (known && now() - known.at < query.policy.cacheSeconds * 1000) return { digest: known.digest };
    return outage && now() < outage.until ? lastKnown(key, query, outage.cause) : wait(key, query, context.signal);
  };
}

/** All that an answer depends on, so that none reaches a Pod whose own look-up could not have got it. */
function keyOf({ registry, repository, tag, policy, pullSecrets }: DigestQuery): string {
  const image = `${registry}/${repository}:${tag} ${policy.hosts.join()} ${policy.plainHttpHosts.join()}`;
  return pullSecrets ? `${image} ${hash('sha256', JSON.stringify(pullSecrets))}` : image;
}

const aborts = new WeakMap<AbortSignal, Promise<undefined>>();

/** One listener for each signal, however many images its review waits for. */
function whenAborted(signal: AbortSignal): Promise<undefined> {
  const aborted = aborts.get(signal) ?? new Promise((resolve) => addAbortListener(signal, () => resolve(undefined)));
  aborts.set(signal, aborted);
  return aborted;
}
