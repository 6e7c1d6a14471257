import type { KubernetesObject } from '@kube-usher/admission-types';
import { FIELD_MANAGER, type Api } from '../api.ts';
import { fromBase64, hostOf, toBase64, type WebhookEntry } from '../webhook-configuration.ts';
import type { KeyPair } from './issue.ts';
import { renew, type Credentials, type Renewal } from './renewal.ts';

export interface CertificateOptions {
  /** The Secret that the replicas share. */
  readonly namespace: string;
  readonly name: string;
  readonly lifetimeMs: number;
  /** Hears of each certificate once it is safe to serve. */
  readonly onCertificate: (certificate: KeyPair) => void;
}

interface Secret extends KubernetesObject {
  readonly data?: Readonly<Record<string, string>>;
}

/** Time for every API server to hear of a new `caBundle`. */
const SETTLE_MS = 5000;

export function secretsOf(namespace: string): string {
  return `/api/v1/namespaces/${namespace}/secrets`;
}

/**
 * One replica's part in keeping the shared Secret, and its choice of the moment to serve what is in it. Dates go by the
 * API server's clock: it judges the certificate, and replicas whose own clocks differ then agree on what is due.
 */
export class CertificateKeeper {
  readonly #api: Api;
  readonly #options: CertificateOptions;
  /** The authority of the certificate that this replica serves. */
  #serving = '';
  /** `until` is counted as `performance.now` does. */
  #awaited: { readonly authority: string; readonly until: number } | undefined;

  constructor(api: Api, options: CertificateOptions) {
    this.#api = api;
    this.#options = options;
  }

  /** Brings the Secret up to date. Of replicas that try at once, all but one get a conflict, and then read its work. */
  async renew(owner: KubernetesObject, entries: readonly WebhookEntry[]): Promise<Renewal> {
    const { namespace, name, lifetimeMs } = this.#options;
    const path = `${secretsOf(namespace)}/${name}`;
    const secret = (await this.#api.read<Secret>(path)) ?? (await this.#createEmpty(path, owner));
    const { data = {} } = secret;
    const stored: Credentials = {
      cert: fromBase64(data['tls.crt']),
      key: fromBase64(data['tls.key']),
      bundle: fromBase64(data['ca.crt']),
    };
    const hosts = [...new Set(entries.map(hostOf))];
    const trusted = [this.#serving, ...entries.map(({ clientConfig }) => fromBase64(clientConfig.caBundle))].join('');
    const renewal = await renew(stored, { hosts, lifetimeMs, trusted, now: new Date(this.#api.now()) });
    if (renewal.credentials === stored) return renewal;

    const { cert, key, bundle } = renewal.credentials;
    await this.#api.call('PATCH', `${path}?fieldManager=${FIELD_MANAGER}`, {
      contentType: 'application/merge-patch+json',
      body: {
        metadata: { resourceVersion: secret.metadata?.resourceVersion },
        data: { 'tls.crt': toBase64(cert), 'tls.key': toBase64(key), 'ca.crt': toBase64(bundle) },
      },
    });
    return renewal;
  }

  /**
   * To be called when the webhook configuration holds the renewal's bundle. Returns the time of the next step, by this
   * replica's own clock.
   */
  published({ credentials, authority, issuedAt, nextAt }: Renewal, justNow: boolean): number {
    const now = this.#api.now();
    const nextStep = Date.now() + (nextAt.getTime() - now);
    if (authority === this.#serving) return nextStep;

    if (this.#awaited?.authority !== authority) {
      const settleMs = Math.min(SETTLE_MS, this.#options.lifetimeMs / 10);
      const isLongKnown = !justNow && now - issuedAt.getTime() > 3 * settleMs;
      // Waiting is of use only while some other certificate is trusted, and can be served meanwhile.
      const hasAlternative = credentials.bundle !== authority && credentials.bundle.includes(this.#serving);
      this.#awaited = { authority, until: hasAlternative && !isLongKnown ? performance.now() + settleMs : 0 };
    }
    const waitMs = this.#awaited.until - performance.now();
    if (waitMs > 0) return Date.now() + Math.ceil(waitMs);

    this.#options.onCertificate({ cert: credentials.cert, key: credentials.key });
    this.#serving = authority;
    return nextStep;
  }

  /**
   * RBAC can limit a create to one name only when it comes as an apply. An apply overwrites, so it carries no data.
   * The owner reference has the Secret deleted along with the webhook.
   */
  #createEmpty(path: string, { apiVersion, kind, metadata }: KubernetesObject): Promise<Secret> {
    const ownerReferences = [{ apiVersion, kind, name: metadata?.name, uid: metadata?.uid }];
    return this.#api.call<Secret>('PATCH', `${path}?fieldManager=${FIELD_MANAGER}`, {
      contentType: 'application/apply-patch+yaml',
      body: { apiVersion: 'v1', kind: 'Secret', metadata: { name: this.#options.name, ownerReferences } },
    });
  }
}
