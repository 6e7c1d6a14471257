import { isNamespaceRequest, type AdmissionRequest, type Operation } from '@kube-usher/admission-types';

/** As in a webhook configuration. An empty list matches nothing, and the core group is `""`. */
export interface Rule {
  readonly operations: readonly (Operation | '*')[];
  readonly apiGroups: readonly string[];
  readonly apiVersions: readonly string[];
  /** `pods`, `pods/status`, `pods/*` (which covers `pods` too), `*` (no subresources) or a wildcard on both sides. */
  readonly resources: readonly string[];
  readonly scope?: 'Cluster' | 'Namespaced' | '*';
}

/** `other-version` is a miss, where a rule would match another version of the same resource. */
export type RuleVerdict = 'match' | 'other-version' | 'none';

export function compileRules(rules: readonly Rule[]): (request: AdmissionRequest) => RuleVerdict {
  const compiled = rules.map((rule) => ({
    scope: rule.scope ?? '*',
    hasOperation: compileList(rule.operations),
    hasGroup: compileList(rule.apiGroups),
    hasVersion: compileList(rule.apiVersions),
    resources: rule.resources.map(splitResource),
  }));

  return (request) => {
    const { group, version, resource } = request.resource;
    const subResource = request.subResource ?? '';
    let verdict: RuleVerdict = 'none';
    for (const rule of compiled) {
      if (!rule.hasOperation(request.operation) || !rule.hasGroup(group)) continue;
      if (rule.scope !== '*' && (rule.scope === 'Namespaced') !== isNamespaced(request)) continue;
      for (const [name, sub] of rule.resources) {
        if ((name !== '*' && name !== resource) || (sub !== '*' && sub !== subResource)) continue;
        if (rule.hasVersion(version)) return 'match';
        verdict = 'other-version';
      }
    }
    return verdict;
  };
}

export function splitResource(entry: string): readonly [resource: string, subResource: string] {
  const slash = entry.indexOf('/');
  return slash === -1 ? [entry, ''] : [entry.slice(0, slash), entry.slice(slash + 1)];
}

function compileList(values: readonly string[]): (value: string) => boolean {
  return values.includes('*') ? () => true : (value) => values.includes(value);
}

/** A request about a Namespace carries that Namespace's name, and is cluster-scoped all the same. */
function isNamespaced(request: AdmissionRequest): boolean {
  return Boolean(request.namespace) && !isNamespaceRequest(request);
}
