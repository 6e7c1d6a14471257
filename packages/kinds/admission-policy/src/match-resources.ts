import type { AdmissionRequest } from '@kube-usher/admission-types';
import { EVERY_REQUEST, intersectRules } from '@kube-usher/engine';
import {
  compileMatch,
  compileRules,
  type LabelSelector,
  type Match,
  type Matcher,
  type NoMatch,
  type RuleVerdict,
} from '@kube-usher/rule-matching';
import type { MatchResources, NamedRule } from './admission-schema.ts';

/** Kubernetes shows no policy its own configuration, nor the reviews by which it checks access. */
const EXEMPT: ReadonlyMap<string, RegExp> = new Map([
  ['admissionregistration.k8s.io', /admissionpolic/],
  ['authentication.k8s.io', /reviews$/],
  ['authorization.k8s.io', /reviews$/],
]);

const IS_EXEMPT: NoMatch = { by: 'rules', why: 'Kubernetes applies no admission policy to this resource' };
const IS_EXCLUDED: NoMatch = { by: 'rules', why: 'excludeResourceRules covers it' };
const NOT_COVERED: NoMatch = { by: 'rules', why: 'no rule covers its name, or the version that was sent' };

/** Under `Exact`, only the version that the user sent counts. */
function compileNamedRules(rules: readonly NamedRule[], isExact: boolean): (request: AdmissionRequest) => boolean {
  const compiled = rules.map((rule) => ({ names: rule.resourceNames ?? [], verdictOf: compileRules([rule]) }));
  const covers = (verdict: RuleVerdict): boolean => (isExact ? verdict === 'match' : verdict !== 'none');
  return (request) => {
    const sent = isExact ? { ...request, resource: request.requestResource ?? request.resource } : request;
    return compiled.some(
      ({ names, verdictOf }) => (names.length === 0 || names.includes(request.name ?? '')) && covers(verdictOf(sent)),
    );
  };
}

/** A miss by `version` is left for last, since it means that nothing else stands in the way. */
function compileResources(resources: MatchResources): Matcher {
  const { resourceRules, excludeResourceRules, namespaceSelector, objectSelector } = resources;
  const rules = resourceRules.length > 0 ? resourceRules : [EVERY_REQUEST as NamedRule];
  const matcher = compileMatch({ rules, namespaceSelector, objectSelector });
  const isExact = resources.matchPolicy === 'Exact';
  if (!isExact && excludeResourceRules.length === 0 && !rules.some((rule) => rule.resourceNames?.length))
    return matcher;

  const isCovered = compileNamedRules(rules, isExact);
  const isExcluded = compileNamedRules(excludeResourceRules, isExact);
  return (request, namespace) => {
    const miss = matcher(request, namespace);
    if (miss && miss.by !== 'version') return miss;
    if (isExcluded(request)) return IS_EXCLUDED;
    return isCovered(request) ? miss : NOT_COVERED;
  };
}

export function compileBoundMatcher(policy: MatchResources, binding: MatchResources | undefined): Matcher {
  const ofPolicy = compileResources(policy);
  const ofBinding = binding && compileResources(binding);
  return (request, namespace) => {
    const miss = ofPolicy(request, namespace);
    if (miss && miss.by !== 'version') return miss;
    if (EXEMPT.get(request.resource.group)?.test(request.resource.resource)) return IS_EXEMPT;
    // The policy alone chooses the version that its expressions see.
    const other = ofBinding?.(request, namespace);
    return other && other.by !== 'version' ? other : miss;
  };
}

function both(a: LabelSelector | undefined, b: LabelSelector | undefined): LabelSelector {
  return {
    matchLabels: { ...a?.matchLabels, ...b?.matchLabels },
    matchExpressions: [...(a?.matchExpressions ?? []), ...(b?.matchExpressions ?? [])],
  };
}

/** What a policy and its binding both ask for, as far as a webhook's fields can say it. */
export function boundMatch(policy: MatchResources, binding: MatchResources | undefined): Match {
  const rules = policy.resourceRules.map(({ resourceNames, ...rule }) => rule);
  const narrowing = binding?.resourceRules ?? [];
  return {
    rules: narrowing.length === 0 ? rules : intersectRules(rules, narrowing),
    namespaceSelector: both(policy.namespaceSelector, binding?.namespaceSelector),
    objectSelector: both(policy.objectSelector, binding?.objectSelector),
  };
}
