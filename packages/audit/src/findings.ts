import { violationsIn, type Call } from '@kube-usher/simulation';
import type { ExceptionSummary, PolicySummary, Violation } from '@kube-usher/kind-policy';

export type Finding = Pick<Violation, 'policy' | 'document' | 'check' | 'action' | 'message' | 'field'>;

export interface IdleException extends ExceptionSummary {
  readonly state: 'expired' | 'unused';
}

/** The violations of every action in the validator's calls, and the names of the exceptions that excused others. */
export function findingsIn(calls: readonly Call[]): { findings: Finding[]; used: string[] } {
  const findings = calls.flatMap(violationsIn).map(({ policy, document, check, action, message, field }) => ({
    policy,
    document,
    check,
    action,
    message,
    field,
  }));
  return {
    findings: [...new Map(findings.map((finding) => [`${finding.document} ${finding.message}`, finding])).values()],
    used: calls.flatMap(({ outcome }) =>
      outcome && 'exceptions' in outcome ? outcome.exceptions.map(({ name }) => name) : [],
    ),
  };
}

/**
 * `used` is undefined when only some objects were judged. An exception to a policy that no CREATE reaches, one for
 * `kubectl exec` perhaps, leaves no trace in stored objects, and so is never called unused.
 */
export function idleExceptions(
  validator: { readonly exceptions: readonly ExceptionSummary[]; readonly policies: readonly PolicySummary[] },
  used: ReadonlySet<string> | undefined,
  now: number,
): IdleException[] {
  const audited = validator.policies
    .filter(({ rules }) => rules.some(({ operations }) => operations.includes('CREATE') || operations.includes('*')))
    .map(({ name }) => name);
  return validator.exceptions.flatMap((exception): IdleException[] => {
    if (exception.expires && exception.expires.getTime() <= now) return [{ ...exception, state: 'expired' }];
    return used?.has(exception.name) === false && audited.includes(exception.policy)
      ? [{ ...exception, state: 'unused' }]
      : [];
  });
}
