import type { AdmissionRequest, KubernetesObject } from '@kube-usher/admission-types';
import { compileConditions, type ConditionCompiler, type MatchCondition } from './conditions.ts';
import { compileRules, type Rule } from './rules.ts';
import { compileSelector, requirementsOf, type Labels, type LabelSelector } from './selector.ts';

/** A webhook's own fields, with their meaning. */
export interface Match {
  readonly rules: readonly Rule[];
  readonly namespaceSelector?: LabelSelector;
  readonly objectSelector?: LabelSelector;
  readonly matchConditions?: readonly MatchCondition[];
}

export interface NoMatch {
  /** `version` means that the selectors match, and that a rule would match another version of the resource. */
  readonly by: 'rules' | 'version' | 'namespaceSelector' | 'objectSelector' | 'matchConditions';
  readonly why: string;
}

/** Says why a request does not match, or returns undefined when it does. It can throw `MatchConditionError`. */
export type Matcher = (request: AdmissionRequest, namespace?: KubernetesObject) => NoMatch | undefined;

export interface MatchOptions {
  readonly compileCondition?: ConditionCompiler;
}

const NO_LABELS = {};

export function compileMatch(match: Match, options: MatchOptions = {}): Matcher {
  const checkRules = compileRules(match.rules);
  const selectsNamespaces = requirementsOf(match.namespaceSelector).length > 0;
  const checkNamespace = compileSelector(match.namespaceSelector);
  const checkObject = compileObjectSelector(match.objectSelector);
  const checkConditions = compileConditions(match.matchConditions ?? [], options.compileCondition);

  return (request, namespace) => {
    const verdict = checkRules(request);
    if (verdict === 'none') return { by: 'rules', why: `no rule covers ${describe(request)}` };

    const labels = selectsNamespaces ? namespaceLabels(request, namespace) : undefined;
    let unmet = labels && checkNamespace(labels);
    if (unmet) return { by: 'namespaceSelector', why: `the namespace's labels do not match ${unmet}` };
    unmet = checkObject(request);
    if (unmet) return { by: 'objectSelector', why: `the object's labels do not match ${unmet}` };

    if (verdict === 'other-version') {
      return { by: 'version', why: `the rules cover another version than ${describe(request)}` };
    }
    unmet = checkConditions(request);
    return unmet === undefined ? undefined : { by: 'matchConditions', why: `matchCondition ${unmet} is false` };
  };
}

/** The labels that a `namespaceSelector` is held against. Undefined for a cluster-scoped object: it always matches. */
export function namespaceLabels(request: AdmissionRequest, namespace: KubernetesObject | undefined): Labels {
  // Unlike `isNamespaceRequest`, the API server does not look at the group here.
  if (request.resource.resource === 'namespaces') {
    const isWritten = !request.subResource && (request.operation === 'CREATE' || request.operation === 'UPDATE');
    return (isWritten ? request.object : (request.oldObject ?? namespace))?.metadata?.labels ?? NO_LABELS;
  }
  if (!request.namespace) return undefined;
  return namespace?.metadata?.labels ?? { 'kubernetes.io/metadata.name': request.namespace };
}

/** Either the new or the old object may match. One without metadata never does, even under a negative selector. */
function compileObjectSelector(selector: LabelSelector | undefined): (request: AdmissionRequest) => string | undefined {
  if (requirementsOf(selector).length === 0) return () => undefined;
  const check = compileSelector(selector);
  return ({ object, oldObject }) => {
    let unmet: string | undefined;
    for (const candidate of [object, oldObject]) {
      if (!candidate?.metadata) continue;
      const failed = check(candidate.metadata.labels);
      if (failed === undefined) return undefined;
      unmet ??= failed;
    }
    return unmet ?? 'any selector, as it has no metadata';
  };
}

function describe({ operation, resource: { group, version, resource }, subResource }: AdmissionRequest): string {
  return `${operation} of ${resource}${subResource ? `/${subResource}` : ''} in ${group ? `${group}/` : ''}${version}`;
}
