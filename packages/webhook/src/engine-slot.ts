import type { AdmissionRequest, KubernetesObject, Outcome, ReviewContext } from '@kube-usher/admission-types';
import type { Engine } from '@kube-usher/engine';

/** An engine, and the `Namespace` documents that were in its folder. */
export interface Loaded {
  readonly engine: Engine;
  readonly namespaces: ReadonlyMap<string, KubernetesObject>;
}

interface Tenant extends Loaded {
  reviews: number;
}

/** Holds the engine in force. One that is replaced is closed when its last review is answered. */
export class EngineSlot {
  onReplace: (() => void) | undefined;
  #current: Tenant;
  readonly #close: (engine: Engine) => void;

  constructor(first: Loaded, close: (engine: Engine) => void) {
    this.#current = { ...first, reviews: 0 };
    this.#close = close;
  }

  get current(): Loaded {
    return this.#current;
  }

  replace(next: Loaded): void {
    const old = this.#current;
    this.#current = { ...next, reviews: 0 };
    this.#closeIfDone(old);
    this.onReplace?.();
  }

  review(request: AdmissionRequest, context: ReviewContext): Outcome | Promise<Outcome> {
    const tenant = this.#current;
    const result = tenant.engine.review(request, context);
    if (!tenant.engine.close || !('then' in result)) return result;
    tenant.reviews++;
    return result.finally(() => {
      tenant.reviews--;
      this.#closeIfDone(tenant);
    });
  }

  #closeIfDone(tenant: Tenant): void {
    if (tenant.reviews === 0 && tenant.engine !== this.#current.engine) this.#close(tenant.engine);
  }
}
