import type { Violation } from '@kube-usher/kind-policy';
import { MADE_UP_DIGEST } from './engines.ts';
import type { Call } from './webhooks.ts';

/** One reason for which an object is refused. */
export interface Refusal {
  /** The name of a policy or a Module, of a mutating webhook, or of one of Kubernetes' own plugins. */
  readonly policy: string;
  readonly message: string;
  /** What an exception would name. */
  readonly check?: string;
}

export function describeRefusal({ policy, check, message }: Refusal): string {
  return `${policy}${check ? ` [${check}]` : ''}: ${message}`;
}

export function withoutMadeUpDigest(message: string): string {
  return message.replaceAll(`@${MADE_UP_DIGEST}`, '');
}

/** Of every action. A rule that could not be evaluated counts as one. */
export function violationsIn({ outcome }: Call): Violation[] {
  if (!outcome || !('violations' in outcome)) return [];
  const errors = outcome.errors.map((error) => ({ ...error, message: `could not be evaluated: ${error.message}` }));
  return [...outcome.violations, ...errors].map((one) => ({ ...one, message: withoutMadeUpDigest(one.message) }));
}

export function refusalsIn(call: Call): Refusal[] {
  const { webhook, outcome } = call;
  if (outcome?.verdict !== 'denied') return [];
  if (!('violations' in outcome)) return [{ policy: webhook, message: outcome.message }];
  return violationsIn(call)
    .filter(({ action }) => action === 'Deny')
    .map(({ policy, check, message }) => ({ policy, check, message }));
}
