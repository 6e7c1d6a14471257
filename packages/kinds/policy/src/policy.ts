import type { DocumentMatch, Resource } from '@kube-usher/documents';
import { compileDocumentMatch, errorAt } from '@kube-usher/documents';
import { compileRules, type Rule } from '@kube-usher/rule-matching';
import type { Section } from './check.ts';
import {
  coversOperation,
  coversPods,
  coversPodSubresources,
  coversWorkloads,
  DEFAULT_RULES,
  POD_SUBRESOURCE_RULE,
} from './coverage.ts';
import { compileImages } from './images.ts';
import { compileImmutable } from './immutable.ts';
import { compilePodSecuritySection } from './pod-security.ts';
import type { PolicySpec } from './policy-schema.ts';
import { compileRequiredLabels } from './required-labels.ts';
import { compileRequiredSidecars } from './required-sidecars.ts';
import type { PolicySummary } from './result.ts';
import type { SidecarFinder } from './sidecars.ts';
import { compileValidationsSection } from './validations.ts';

/** A `Policy`, or one binding of a `ValidatingAdmissionPolicy`. */
export interface Policy extends PolicySummary, DocumentMatch {
  /** `id`, with any binding. */
  readonly title: string;
  readonly canDeny: boolean;
  readonly sections: readonly Section[];
}

export function compilePolicy(resource: Resource<PolicySpec>, findSidecar: SidecarFinder): Policy {
  const { id, name, spec, source } = resource;
  const given = spec.match?.rules;
  if (given) refuseIdleFields(resource, given);

  const ofPods = [
    spec.podSecurity && compilePodSecuritySection(spec.podSecurity),
    spec.images && compileImages(spec.images),
    spec.requiredSidecars && compileRequiredSidecars(spec.requiredSidecars, source, findSidecar),
  ].filter((section) => section !== undefined);
  const others = [
    spec.requiredLabels && compileRequiredLabels(spec.requiredLabels),
    spec.immutable && compileImmutable(spec.immutable),
    spec.validations && compileValidationsSection(source, spec),
  ].filter((section) => section !== undefined);
  if (ofPods.length + others.length === 0) {
    const fields = 'podSecurity, images, requiredLabels, requiredSidecars, immutable or validations';
    throw errorAt(source, ['spec'], `checks nothing; add ${fields}`);
  }

  // Whoever holds Pods to a standard means the containers that are added later too.
  const isWidened = given && ofPods.length > 0 && coversPods(given);
  const rules = isWidened ? [...given, POD_SUBRESOURCE_RULE] : (given ?? DEFAULT_RULES);
  const sections = [...ofPods, ...(isWidened ? others.map((section) => confine(section, given)) : others)];
  const match = compileDocumentMatch(source, { ...spec.match, rules }, rules);
  return {
    id,
    name,
    title: id,
    actions: [spec.action],
    canDeny: spec.action === 'Deny',
    rules,
    source,
    sections,
    ...match,
  };
}

/** Keeps a field to the rules as they are written, which have a webhook's meaning. */
function confine(section: Section, rules: readonly Rule[]): Section {
  const verdictOf = compileRules(rules);
  return {
    ...section,
    judge: (subject, remarks) =>
      subject.request.subResource && verdictOf(subject.request) === 'none' ? [] : section.judge(subject, remarks),
  };
}

/** A check that no request can reach would pass for protection. */
function refuseIdleFields({ spec, source }: Resource<PolicySpec>, rules: readonly Rule[]): void {
  const demand = (field: keyof PolicySpec, isReached: () => boolean, needs: string): void => {
    if (spec[field] && !isReached())
      throw errorAt(source, ['spec', field], `never applies: match.rules needs ${needs}`);
  };
  const reachesPods = (): boolean => coversPods(rules) || coversPodSubresources(rules);
  for (const field of ['podSecurity', 'images'] as const) {
    demand(field, () => reachesPods() || coversWorkloads(rules), 'CREATE or UPDATE of Pods or of a built-in workload');
  }
  demand('requiredSidecars', reachesPods, 'CREATE or UPDATE of Pods, since only Pods are injected');
  demand(
    'requiredLabels',
    () => coversOperation(rules, 'CREATE') || coversOperation(rules, 'UPDATE'),
    'CREATE or UPDATE',
  );
  demand('immutable', () => coversOperation(rules, 'UPDATE'), 'UPDATE');
}
