import { API_GROUP } from '@kube-usher/documents';
import type { MutatingEngine } from './mutating/engine.ts';
import type { ValidatingEngine } from './validating/engine.ts';

/** In the order in which the API server calls them, given the names that the chart gives their configurations. */
export const WEBHOOK_NAMES = ['sidecar-injector', 'defaulter', 'validator'] as const;
export type WebhookName = (typeof WEBHOOK_NAMES)[number];
export type MutatingWebhookName = Exclude<WebhookName, 'validator'>;

export interface Engines {
  readonly 'sidecar-injector': MutatingEngine;
  readonly defaulter: MutatingEngine;
  readonly validator: ValidatingEngine;
}

/** The label or annotation by which a Pod opts out of injection. */
export const INJECT_KEY = `${API_GROUP}/inject`;
/** The annotation in which the injector records what it added to a Pod. */
export const STATUS_ANNOTATION = `${API_GROUP}/status`;
