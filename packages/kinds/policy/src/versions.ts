// The API server converts an object only when no rule of the webhook names its version, so another policy's rule can
// bring it here unconverted. A policy that reads only what all versions share can take it as it is.
import type { AdmissionRequest } from '@kube-usher/admission-types';
import { compileRules, type Rule } from '@kube-usher/rule-matching';

export type SuitsAnyVersion = (request: AdmissionRequest) => boolean;

const NAMES_VERSION = /\brequest\.\??(?:kind|resource)\b(?!\.\??(?:kind|group|resource)\b)/;
const NAMES_OBJECT = /\b(?:object|oldObject)\b/;
const SHARED_BY_ALL = /\b(?:object|oldObject)\s*(?:\.\??(?:metadata|kind)|[!=]=\s*null)\b/g;

/** A HorizontalPodAutoscaler is the one built-in kind that a cluster serves in two versions by default. */
const SHARED_BY_AUTOSCALERS = /\b(?:object|oldObject)\s*\.\??spec\s*\.\??(?:scaleTargetRef|minReplicas|maxReplicas)\b/g;

/** Whether CEL expressions read nothing that differs between the versions of a request's resource. */
export function readOnlyShared(expressions: readonly string[]): SuitsAnyVersion {
  const text = expressions.join('\n');
  if (NAMES_VERSION.test(text)) return () => false;
  const rest = text.replace(SHARED_BY_ALL, '');
  if (!NAMES_OBJECT.test(rest)) return () => true;
  const suitsAutoscalers = !NAMES_OBJECT.test(rest.replace(SHARED_BY_AUTOSCALERS, ''));
  return ({ resource }) => suitsAutoscalers && resource.group === 'autoscaling';
}

/** The versions in which the rules would cover the request. */
export function versionsNamed(rules: readonly Rule[], request: AdmissionRequest): string[] {
  const near = rules.filter((rule) => compileRules([rule])(request) !== 'none');
  return [...new Set(near.flatMap(({ apiVersions }) => apiVersions))];
}

export function versionMessage(rules: readonly Rule[], request: AdmissionRequest): string {
  const { group, version } = request.resource;
  const prefix = group ? `${group}/` : '';
  const named = versionsNamed(rules, request).map((one) => prefix + one);
  return `it is not written for ${prefix}${version}; send the object as ${named.join(' or ')}, or add ${version} to the policy's rules`;
}
