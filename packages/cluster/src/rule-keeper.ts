import type { Rule } from '@kube-usher/rule-matching';
import { atomsOf, keyOf, rulesOf, without } from './rule-sets.ts';
import type { WebhookEntry } from './webhook-configuration.ts';

/**
 * One replica's part in keeping the `rules`, for one configuration that it has loaded.
 *
 * It adds what it needs at any time. It removes rules once, after a grace period, and only those that were there before
 * it: so replicas with different configurations do not fight, and an old one does not take away a newer one's rules.
 */
export class RuleKeeper {
  #pruneAt: number;
  readonly #inherited = new Map<string, Set<string>>();
  /** An entry that appears after the first pass is a newer replica's. */
  #isFirstPass = true;

  constructor(graceMs: number) {
    this.#pruneAt = Date.now() + graceMs;
  }

  /** Infinity once the removal is done. */
  get pruneAt(): number {
    return this.#pruneAt;
  }

  /** The rules that an entry should have at the time `now`, or undefined if it has them. */
  plan(entry: WebhookEntry, needed: readonly Rule[], now: number): Rule[] | undefined {
    const present = atomsOf(entry.rules);
    const inherited = this.#inherited.get(entry.name) ?? new Set(this.#isFirstPass ? present.map(keyOf) : []);
    this.#inherited.set(entry.name, inherited);

    const wanted = atomsOf(needed);
    // What it needs only while an older rule stands, as a version entry's rules, is its own to remove too.
    for (const atom of wanted) inherited.add(keyOf(atom));
    const unwanted = new Set(now >= this.#pruneAt ? without(present, wanted) : []);
    const kept = present.filter((atom) => !(unwanted.has(atom) && inherited.has(keyOf(atom))));
    if (kept.length === present.length && without(wanted, present).length === 0) return undefined;
    return rulesOf([...kept, ...wanted]);
  }

  /** To be called when all that was planned for the time `now` is written. */
  written(now: number): void {
    this.#isFirstPass = false;
    if (now >= this.#pruneAt) this.#pruneAt = Infinity;
  }
}
