import type { DigestAnswer, DigestLookup, DigestQuery } from '@kube-usher/engine';
import { LRUCache } from 'lru-cache';
import { hash } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { LookupError } from './lookup-error.ts';

export interface CacheOptions {
  /** The most tags that are remembered. The least recently used goes first. */
  readonly maxEntries?: number;
  /** A monotonic clock, in milliseconds. */
  readonly now?: () => number;
  /** Waits for so many milliseconds of that clock. */
  readonly sleep?: (ms: number) => Promise<void>;
}

interface Entry {
  /** The digests that the tag has had, each with the last time that the registry gave it. The latest comes first. */
  readonly history?: readonly { readonly digest: string; readonly at: number }[];
  /** The last look-up said nothing about the tag, and the registry is left in peace for a moment. */
  readonly outage?: { readonly cause: string; readonly until: number };
}

type Lookup = Promise<string | LookupError>;

const MAX_HISTORY = 8;
/** The least time between two checks of an `expected` digest that reach the registry, for one tag. */
const CHECK_GAP_MS = 500;

/** Puts a bounded cache before `fetchDigest`, shares each look-up, and answers by the deadline of each who waits. */
export function withCache(
  fetchDigest: (query: DigestQuery) => Promise<string>,
  { maxEntries = 10_000, now = () => performance.now(), sleep = setTimeout }: CacheOptions,
): DigestLookup {
  const entries = new LRUCache<string, Entry>({ max: maxEntries });
  const underWay = new Map<string, Lookup>();
  const checkGaps = new Map<string, Promise<unknown>>();

  async function refresh(key: string, query: DigestQuery): Lookup {
    try {
      const digest = await fetchDigest(query);
      const earlier = entries.get(key)?.history?.filter((seen) => seen.digest !== digest) ?? [];
      entries.set(key, { history: [{ digest, at: now() }, ...earlier].slice(0, MAX_HISTORY) });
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
    const known = entries.get(key)?.history?.[0];
    const isRecent = known && now() - known.at < policy.staleSeconds * 1000;
    return isRecent ? { digest: known.digest, unconfirmed: cause } : { failure: cause };
  }

  function pastDeadline(key: string, query: DigestQuery): DigestAnswer {
    return lastKnown(key, query, `${query.registry} did not answer before the review's deadline`);
  }

  /** Undefined when the registry has to be asked. */
  function fromMemory(key: string, query: DigestQuery): DigestAnswer | undefined {
    const { expected, policy } = query;
    const { history, outage } = entries.get(key) ?? {};
    const seen = expected === undefined ? history?.[0] : history?.find(({ digest }) => digest === expected);
    const seconds = expected === undefined ? policy.cacheSeconds : Math.max(policy.cacheSeconds, policy.staleSeconds);
    if (seen && now() - seen.at < seconds * 1000) return { digest: seen.digest };
    return outage && now() < outage.until ? lastKnown(key, query, outage.cause) : undefined;
  }

  async function ask(key: string, query: DigestQuery, signal: AbortSignal): Promise<DigestAnswer> {
    // One review's deadline does not end the look-up: others wait for it, and its answer serves the next Pod.
    const lookup = underWay.get(key) ?? refresh(key, query).finally(() => underWay.delete(key));
    underWay.set(key, lookup);
    const result = await Promise.race([lookup, whenAborted(signal)]);
    if (typeof result === 'string') return { digest: result };
    if (!result) return pastDeadline(key, query);
    return result.retryInMs === undefined ? { failure: result.message } : lastKnown(key, query, result.message);
  }

  /**
   * Checks a digest that the tag is not known to have had. The tag may have just moved, so only a look-up that starts
   * after this call can say no. A call that comes too soon after the last check waits, and shares the next one.
   */
  async function check(key: string, query: DigestQuery, signal: AbortSignal): Promise<DigestAnswer> {
    // A Pod's author chooses the names of its pull secrets, so other names must not earn another turn.
    const tag = `${imageOf(query)} ${query.pullSecrets?.namespace ?? ''}`;
    const tooEarly = underWay.get(key);
    for (;;) {
      const lookup = underWay.get(key);
      if (lookup && lookup !== tooEarly) return ask(key, query, signal);
      const obstacle = lookup ?? checkGaps.get(tag);
      if (!obstacle) break;
      await Promise.race([obstacle, whenAborted(signal)]);
      const answer = fromMemory(key, query) ?? (signal.aborted ? pastDeadline(key, query) : undefined);
      if (answer) return answer;
    }
    const gap = sleep(CHECK_GAP_MS).then(() => checkGaps.delete(tag));
    checkGaps.set(tag, gap);
    return ask(key, query, signal);
  }

  return (query, context) => {
    const key = keyOf(query);
    return fromMemory(key, query) ?? (query.expected === undefined ? ask : check)(key, query, context.signal);
  };
}

function imageOf({ registry, repository, tag }: DigestQuery): string {
  return `${registry}/${repository}:${tag}`;
}

/** All that an answer depends on, so that none reaches a Pod whose own look-up could not have got it. */
function keyOf(query: DigestQuery): string {
  const { policy, pullSecrets } = query;
  const image = `${imageOf(query)} ${policy.hosts.join()} ${policy.plainHttpHosts.join()}`;
  return pullSecrets ? `${image} ${hash('sha256', JSON.stringify(pullSecrets))}` : image;
}

const aborts = new WeakMap<AbortSignal, Promise<undefined>>();

/** One listener for each signal, however many images its review waits for. */
function whenAborted(signal: AbortSignal): Promise<undefined> {
  const aborted = aborts.get(signal) ?? new Promise((resolve) => addAbortListener(signal, () => resolve(undefined)));
  aborts.set(signal, aborted);
  return aborted;
}
