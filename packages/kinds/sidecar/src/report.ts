import type { Notes, ReviewEvent } from '@kube-usher/admission-types';
import type { EngineContext } from '@kube-usher/documents';
import type { Version } from './sidecar.ts';

/** Why one sidecar was left out of a Pod. */
export type SkipReason = 'deselected' | 'not-matched' | 'host-network' | 'other-os' | 'name-taken';

/** What became of a sidecar that the Pod is to have, or had. */
export type Change = 'injected' | 'adopted' | 'updated' | 'current' | 'removed';

type Subject = Pick<Version, 'id' | 'name'>;

/** More than the API server shows. */
const MAX_WARNINGS = 100;

/** What one review has to say besides its patch. */
export class Report {
  readonly explain: EngineContext['explain'];
  readonly #events: ReviewEvent[] = [];
  #warnings: Set<string> | undefined;
  #audit: Record<string, string> | undefined;
  #firstSkip: SkipReason | undefined;

  constructor(explain?: EngineContext['explain']) {
    this.explain = explain;
  }

  get firstSkip(): SkipReason | undefined {
    return this.#firstSkip;
  }

  readonly warn = (warning: string): void => {
    if ((this.#warnings ??= new Set()).size < MAX_WARNINGS) this.#warnings.add(warning);
  };

  count({ id }: Subject, event: Change | SkipReason | 'canary' | `shadow-${string}`): void {
    this.#events.push({ document: id, event });
  }

  /** Adds to an audit annotation. */
  audit(key: 'skipped' | 'shadow', text: string): void {
    const earlier = this.#audit?.[key];
    (this.#audit ??= {})[key] = earlier === undefined ? text : `${earlier}; ${text}`;
  }

  skip(sidecar: Subject, reason: SkipReason, detail: string): void {
    this.#firstSkip ??= reason;
    this.count(sidecar, reason);
    this.audit('skipped', `${sidecar.name}: ${reason}`);
    this.explain?.({ document: sidecar.id, type: 'skipped', detail });
  }

  /** The whole Pod is left as it is. `detail` says why to each of `sidecars`. */
  skipPod(reason: string, sidecars: readonly Subject[] = [], detail = ''): void {
    this.audit('skipped', reason);
    if (this.explain) for (const { id } of sidecars) this.explain({ document: id, type: 'skipped', detail });
  }

  notes(reason: string): Notes {
    return {
      reason,
      events: this.#events,
      warnings: this.#warnings && [...this.#warnings],
      auditAnnotations: this.#audit,
    };
  }
}
