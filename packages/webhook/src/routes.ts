import { isNamespaceRequest, type AdmissionRequest } from '@kube-usher/admission-types';
import type { NamespaceLookup, RulePlan } from '@kube-usher/cluster';
import type { Engine } from '@kube-usher/engine';
import { compileRules, type Rule } from '@kube-usher/rule-matching';
import type { EngineSlot } from './engine-slot.ts';
import type { Route } from './server/index.ts';

/** One path for each entry of the webhook configuration. */
export interface Paths {
  /** For the entry that fails closed. */
  readonly enforcing: string;
  /** For the entry that fails open. */
  readonly advisory: string;
}

export function pathsOf(type: Route['type']): Paths {
  const enforcing = type === 'mutating' ? '/mutate' : '/validate';
  return { enforcing, advisory: `${enforcing}/advisory` };
}

/** Without an entry that fails open, the other one carries the advisory rules too. */
export function planRules({ rules, advisoryRules = [] }: Engine, paths: Paths): RulePlan {
  return (present) =>
    present.has(paths.advisory)
      ? new Map([
          [paths.enforcing, rules],
          [paths.advisory, advisoryRules],
        ])
      : new Map([[paths.enforcing, [...rules, ...advisoryRules]]]);
}

/**
 * Whether an entry with these rules is sent the very object that `request` holds. The API server converts an object
 * only for an entry none of whose rules names the version that the user sent.
 */
export function compileDelivery(rules: readonly Rule[]): (request: AdmissionRequest) => boolean {
  const check = compileRules(rules);
  return (request) => {
    if (check(request) !== 'match') return false;
    const { resource, requestResource: sent = resource } = request;
    const isConverted = sent.version !== resource.version || sent.group !== resource.group;
    return !isConverted || check({ ...request, resource: sent }) !== 'match';
  };
}

/**
 * Rules cannot say "all but Pods", so both entries may be called for one request. The engine judges it whole through
 * the enforcing entry, and the advisory one stands back. The enforcing one never does.
 */
export function createRoutes(
  type: Route['type'],
  slot: EngineSlot,
  lookUp: NamespaceLookup,
  isEnforced: (request: AdmissionRequest) => boolean,
): Route[] {
  const handle: Route['handle'] = (request, context) => {
    if (!request.namespace || isNamespaceRequest(request)) return slot.review(request, context);
    const found = lookUp(request.namespace, context);
    if (found instanceof Promise) {
      return found.then((namespace) => slot.review(request, Object.assign(context, { namespace })));
    }
    context.namespace = found;
    return slot.review(request, context);
  };
  const advise: Route['handle'] = (request, context) => handle(request, Object.assign(context, { isAdvisory: true }));
  const { enforcing, advisory } = pathsOf(type);
  return [
    { path: enforcing, type, handle },
    { path: advisory, type, handle: advise, isJudgedElsewhere: isEnforced },
  ];
}
