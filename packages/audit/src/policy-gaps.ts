// Policies that look like protection, and that some requests never reach.
import { getField, toJson } from '@kube-usher/admission-types';
import { problemAt, suggest, type Configuration, type Problem, type SourceDocument } from '@kube-usher/documents';
import type { PolicySummary } from '@kube-usher/kind-policy';
import { requestFor, resourceOf, WORKLOAD_KINDS } from '@kube-usher/kubernetes';
import { compileRules } from '@kube-usher/rule-matching';

const SCALABLE = ['Deployment', 'StatefulSet', 'ReplicaSet', 'ReplicationController'];

/** `kubectl scale` and autoscalers write a subresource, which a rule for the workload does not cover. */
export function uncoveredScales(policies: readonly PolicySummary[]): Problem[] {
  const onReplicas = policies.filter(({ source }) => /spec\W{1,4}replicas\b/.test(toJson(source.value)));
  const covers = ({ rules }: PolicySummary, kind: object, subResource?: string): boolean =>
    (['CREATE', 'UPDATE'] as const).some(
      (operation) => compileRules(rules)(requestFor(kind, { operation, subResource })) === 'match',
    );
  return onReplicas.flatMap((policy) => {
    const open = WORKLOAD_KINDS.filter(
      (one) =>
        SCALABLE.includes(one.kind ?? '') &&
        covers(policy, one) &&
        !onReplicas.some((other) => covers(other, one, 'scale')),
    ).map((one) => `${resourceOf(one).resource}/scale`);
    const message = `it reads spec.replicas, and ${open.join(', ')} is not covered, so kubectl scale gets past it; add that to its rules`;
    return open.length === 0 ? [] : problemAt(policy.source, [], message);
  });
}

/** As in Kubernetes, a ValidatingAdmissionPolicy and its binding each do nothing without the other. */
export function unboundPolicies({ documents }: Configuration): Problem[] {
  const ofKind = (kind: string): SourceDocument[] => documents.filter(({ value }) => getField(value, 'kind') === kind);
  const nameOf = ({ value }: SourceDocument): string => getField(getField(value, 'metadata'), 'name') as string;
  const targetOf = ({ value }: SourceDocument): string => getField(getField(value, 'spec'), 'policyName') as string;
  const [policies, bindings] = [ofKind('ValidatingAdmissionPolicy'), ofKind('ValidatingAdmissionPolicyBinding')];
  const [names, targets] = [policies.map(nameOf), new Set(bindings.map(targetOf))];
  return [
    ...policies
      .filter((policy) => !targets.has(nameOf(policy)))
      .map((policy) => problemAt(policy, [], 'it does nothing, since no ValidatingAdmissionPolicyBinding names it')),
    ...bindings
      .filter((binding) => !names.includes(targetOf(binding)))
      .map((binding) =>
        problemAt(binding, ['spec', 'policyName'], `there is no such policy; ${suggest(targetOf(binding), names)}`),
      ),
  ];
}
