import type { Operation } from '@kube-usher/admission-types';
import { podRule } from '@kube-usher/documents';
import { requestFor, WORKLOAD_KINDS } from '@kube-usher/kubernetes';
import { compileRules, type Rule } from '@kube-usher/rule-matching';
import { POD_SUBRESOURCES } from './subject.ts';

export const POD_SUBRESOURCE_RULE = podRule(
  ['UPDATE'],
  POD_SUBRESOURCES.map((name) => `pods/${name}`),
);
export const DEFAULT_RULES: readonly Rule[] = [podRule(['CREATE', 'UPDATE']), POD_SUBRESOURCE_RULE];

const POD = { apiVersion: 'v1', kind: 'Pod' };

export function coversPods(rules: readonly Rule[]): boolean {
  return coversWrites(rules, [POD]);
}

export function coversPodSubresources(rules: readonly Rule[]): boolean {
  const verdictOf = compileRules(rules);
  return POD_SUBRESOURCES.some(
    (subResource) => verdictOf(requestFor(POD, { operation: 'UPDATE', subResource })) === 'match',
  );
}

export function coversWorkloads(rules: readonly Rule[]): boolean {
  return coversWrites(rules, WORKLOAD_KINDS);
}

function coversWrites(rules: readonly Rule[], kinds: readonly object[]): boolean {
  const verdictOf = compileRules(rules);
  return kinds.some((kind) =>
    (['CREATE', 'UPDATE'] as const).some((operation) => verdictOf(requestFor(kind, { operation })) === 'match'),
  );
}

export function coversOperation(rules: readonly Rule[], operation: Operation): boolean {
  return rules.some(({ operations }) => operations.includes(operation) || operations.includes('*'));
}

export function distinctRules(policies: readonly { readonly rules: readonly Rule[] }[]): Rule[] {
  return [...new Map(policies.flatMap(({ rules }) => rules).map((rule) => [JSON.stringify(rule), rule])).values()];
}
