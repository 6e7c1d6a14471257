import type { AdmissionRequest } from '@kube-usher/admission-types';
import { compileMatch, compileRules, splitResource } from '@kube-usher/rule-matching';
import type { LabelSelector, Match, Matcher, Miss, Rule, RuleVerdict } from '@kube-usher/rule-matching';
import type { MatchResources, NamedRule } from './admission-schema.ts';

const EVERYTHING: NamedRule = { operations: ['*'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'] };

/** Kubernetes shows no policy its own configuration, nor the reviews by which it checks access. */
const EXEMPT: ReadonlyMap<string, RegExp> = new Map([
  ['admissionregistration.k8s.io', /admissionpolic/],
  ['authentication.k8s.io', /reviews$/],
  ['authorization.k8s.io', /reviews$/],
]);

const IS_EXEMPT: Miss = { by: 'rules', why: 'Kubernetes applies no admission policy to this resource' };
const IS_EXCLUDED: Miss = { by: 'rules', why: 'excludeResourceRules covers it' };
const NOT_COVERED: Miss = { by: 'rules', why: 'no rule covers its name, or the version that was sent' };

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
  const rules = resourceRules.length > 0 ? resourceRules : [EVERYTHING];
  const missOf = compileMatch({ rules, namespaceSelector, objectSelector });
  const isExact = resources.matchPolicy === 'Exact';
  if (!isExact && excludeResourceRules.length === 0 && !rules.some((rule) => rule.resourceNames?.length)) return missOf;

  const isCovered = compileNamedRules(rules, isExact);
  const isExcluded = compileNamedRules(excludeResourceRules, isExact);
  return (request, namespace) => {
    const miss = missOf(request, namespace);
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

function common<T extends string>(a: readonly T[], b: readonly T[]): readonly T[] {
  if (a.includes('*' as T)) return b;
  return b.includes('*' as T) ? a : a.filter((item) => b.includes(item));
}

function commonResource(a: string, b: string): string[] {
  const other = splitResource(b);
  const [name, sub] = splitResource(a).map((half, index) => common([half], other.slice(index, index + 1))[0]);
  return name === undefined || sub === undefined ? [] : [sub === '' ? name : `${name}/${sub}`];
}

/** One rule for each resource, since Kubernetes refuses a list in which a wildcard overlaps another entry. */
function intersect(rule: Rule, other: Rule): Rule[] {
  const operations = common(rule.operations, other.operations);
  const apiGroups = common(rule.apiGroups, other.apiGroups);
  const [scope] = common([rule.scope ?? '*'], [other.scope ?? '*']);
  if (operations.length === 0 || apiGroups.length === 0 || !scope) return [];
  const resources = new Set(rule.resources.flatMap((a) => other.resources.flatMap((b) => commonResource(a, b))));
  const shared = { operations, apiGroups, apiVersions: rule.apiVersions, ...(scope !== '*' && { scope }) };
  return [...resources].map((resource) => ({ ...shared, resources: [resource] }));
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
    rules: narrowing.length === 0 ? rules : rules.flatMap((rule) => narrowing.flatMap((by) => intersect(rule, by))),
    namespaceSelector: both(policy.namespaceSelector, binding?.namespaceSelector),
    objectSelector: both(policy.objectSelector, binding?.objectSelector),
  };
}
