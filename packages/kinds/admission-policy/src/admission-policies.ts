import { getField, type AdmissionRequest, type KubernetesObject } from '@kube-usher/admission-types';
import {
  mapDocuments,
  readDocuments,
  type Configuration,
  type DocumentMatch,
  type KindSchema,
  type Resource,
  type SourceDocument,
} from '@kube-usher/documents';
import type { Rule } from '@kube-usher/rule-matching';
import { bindingKind, policyKind, type ValidationAction } from './admission-schema.ts';
import { boundMatch, compileBoundMatcher } from './match-resources.ts';
import { compileParams } from './params.ts';
import { compilePolicy, type Verdict } from './policy.ts';

/**
 * A ValidatingAdmissionPolicy with one of its bindings. `match` is for `indexMatches`, and may cover more than the
 * policy does. `missOf` is exact, short of `matchConditions`: those can read params, so `evaluate` checks them.
 */
export interface BoundPolicy extends DocumentMatch {
  /** `ValidatingAdmissionPolicy/<name>`. */
  readonly id: string;
  readonly name: string;
  readonly binding: string;
  readonly actions: readonly ValidationAction[];
  /** Whether `actions` has `Deny`, or a failure could have `alwaysDenies`. */
  readonly canDeny: boolean;
  /** The webhook rules that bring it its requests. */
  readonly rules: readonly Rule[];
  /** The policy's document. */
  readonly source: SourceDocument;
  /** Judges a request that `missOf` let through. */
  readonly evaluate: (request: AdmissionRequest, namespace?: KubernetesObject) => Verdict;
}

/** By kind alone, so that a slip in `apiVersion` is an error and not a policy that does nothing. */
function read<Spec>({ documents }: Configuration, kind: KindSchema<Spec>): Resource<Spec>[] {
  const sources = documents.filter(({ value }) => getField(value, 'kind') === kind.kind);
  return readDocuments(sources, kind);
}

/**
 * In order of policy name, then binding name. As in Kubernetes, a policy with no binding and a binding with no policy
 * do nothing. Throws a `DocumentError` for a mistake in any of them.
 */
export function compileAdmissionPolicies(configuration: Configuration): BoundPolicy[] {
  const policies = read(configuration, policyKind);
  const bindings = read(configuration, bindingKind);

  return mapDocuments(policies, (policy) => {
    const { id, name, spec, source } = policy;
    const evaluate = compilePolicy(policy);
    const own = bindings.filter((binding) => binding.spec.policyName === name);
    return own.map(({ name: binding, spec: { matchResources, paramRef, validationActions: actions } }): BoundPolicy => {
      const match = boundMatch(spec.matchConstraints, matchResources);
      const { find, canFail } = compileParams(configuration, spec.paramKind, paramRef);
      const deniesOnError = spec.failurePolicy === 'Fail' && (canFail || spec.auditAnnotations.length > 0);
      return {
        id,
        name,
        binding,
        actions,
        canDeny: actions.includes('Deny') || deniesOnError,
        rules: match.rules,
        source,
        match,
        missOf: compileBoundMatcher(spec.matchConstraints, matchResources),
        evaluate: (request, namespace) => evaluate(request, namespace, find(request)),
      };
    });
  }).flat();
}
