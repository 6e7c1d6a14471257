// On a first install no replica is behind the Service yet, so a request that our rules sent there would fail. The replica
// therefore turns ready first, and writes its rules once the API server can reach it.
import { ApiError, type Api } from './api.ts';
import type { WebhookEntry } from './webhook-configuration.ts';

interface EndpointSliceList {
  readonly items: readonly {
    readonly endpoints?: readonly { readonly conditions?: { readonly ready?: boolean } }[] | null;
  }[];
}

/** kube-proxy writes its rules at most once a second, and the rest is a margin. The chart's `minReadySeconds` covers it. */
const ROUTING_MS = 3000;
/** For a replica that may not list endpoints: the default period of a readiness probe. */
const BLIND_MS = 10_000;
/** After this, requests had better fail than pass unjudged. */
const LONGEST_MS = 30_000;

export class ServiceWait {
  readonly #api: Pick<Api, 'call'>;
  readonly #now: () => number;
  #endsAt: number | undefined;

  constructor(api: Pick<Api, 'call'>, now = () => performance.now()) {
    this.#api = api;
    this.#now = now;
  }

  /** Whether the rules may be written to these entries. Once they may, that never changes. */
  async isOver(entries: readonly WebhookEntry[]): Promise<boolean> {
    const service = entries[0]?.clientConfig.service;
    // Where any rule stands, the webhook is in force already, and new rules must not be late.
    if (!service || entries.some(({ rules = [] }) => rules.length > 0)) this.#endsAt = -Infinity;
    this.#endsAt ??= this.#now() + LONGEST_MS;
    if (!service || this.#now() >= this.#endsAt) return true;

    // cert-manager may be yet to write the bundle.
    if (entries.every(({ clientConfig }) => clientConfig.caBundle)) {
      const leftMs = await this.#timeUntilReachable(service.namespace, service.name);
      this.#endsAt = Math.min(this.#endsAt, this.#now() + leftMs);
    }
    return false;
  }

  async #timeUntilReachable(namespace: string, name: string): Promise<number> {
    const slices = `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`;
    const selector = encodeURIComponent(`kubernetes.io/service-name=${name}`);
    try {
      const { items } = await this.#api.call<EndpointSliceList>('GET', `${slices}?labelSelector=${selector}`);
      const endpoints = items.flatMap((slice) => slice.endpoints ?? []);
      return endpoints.some(({ conditions }) => conditions?.ready !== false) ? ROUTING_MS : Infinity;
    } catch (error) {
      if (error instanceof ApiError && error.status === 403) return BLIND_MS;
      throw error;
    }
  }
}
