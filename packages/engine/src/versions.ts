// The API server converts an object only when no rule of the webhook entry names its version. Where a step has no version
// entry, another step's rule can so bring it the object unconverted. A step that reads only what all versions share can take it as it is.
import type { AdmissionRequest, KubernetesObject } from '@kube-usher/admission-types';
import type { ReadPath } from '@kube-usher/cel';
import { compileRules, type Rule } from '@kube-usher/rule-matching';
import { mismatchOf, type Mismatch } from './matching.ts';
import type { Validator } from './step.ts';

/** A HorizontalPodAutoscaler is the one built-in kind that a cluster serves in two versions by default. */
const SHARED_BY_AUTOSCALERS: readonly unknown[] = ['scaleTargetRef', 'minReplicas', 'maxReplicas'];

/** Whether all these paths read alike in every version of the request's resource. */
export function readAlikeInEveryVersion(paths: readonly ReadPath[], { resource }: AdmissionRequest): boolean {
  return paths.every(({ steps: [root, field, inner], use }) => {
    const isPresenceOf = (next: unknown): boolean => next === undefined && use === 'presence';
    if (root === 'request') {
      const mayHoldVersion = field === 'kind' || field === 'resource' || typeof field !== 'string';
      return !mayHoldVersion || (typeof field === 'string' && typeof inner === 'string' && inner !== 'version');
    }
    if (root !== 'object' && root !== 'oldObject') return true;
    if (field === 'metadata' || field === 'kind' || isPresenceOf(field)) return true;
    const isAutoscalerSpec = resource.group === 'autoscaling' && field === 'spec';
    return isAutoscalerSpec && (SHARED_BY_AUTOSCALERS.includes(inner) || isPresenceOf(inner));
  });
}

/** The versions in which the rules would cover the request. */
export function versionsNamed(rules: readonly Rule[], request: AdmissionRequest): string[] {
  const near = rules.filter((rule) => compileRules([rule])(request) !== 'none');
  return [...new Set(near.flatMap(({ apiVersions }) => apiVersions))];
}

/**
 * As `mismatchOf`, but a request in another version matches if the validator can judge it as it is. Otherwise the
 * mismatch by `version` stands, and becomes an error: to skip the validator would make that version a way round it.
 */
export function mismatchInAnyVersion(
  validator: Validator,
  request: AdmissionRequest,
  namespace: KubernetesObject | undefined,
): Mismatch | undefined {
  const mismatch = mismatchOf(validator, request, namespace);
  if (mismatch?.by !== 'version' || !readAlikeInEveryVersion(validator.conditionReads ?? [], request)) return mismatch;
  const [version = ''] = versionsNamed(validator.match.rules, request);
  const otherwise = mismatchOf(validator, { ...request, resource: { ...request.resource, version } }, namespace);
  return otherwise ?? (validator.suitsAnyVersion?.(request) ? undefined : mismatch);
}

export function versionMessage(rules: readonly Rule[], request: AdmissionRequest): string {
  const { group, version } = request.resource;
  const prefix = group ? `${group}/` : '';
  const named = versionsNamed(rules, request).map((one) => prefix + one);
  return `it is not written for ${prefix}${version}; send the object as ${named.join(' or ')}, or add ${version} to the policy's rules`;
}
