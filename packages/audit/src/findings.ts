import {
  coversOperation,
  summaryOf,
  type Engines,
  type ExceptionSummary,
  type Step,
  type Violation,
} from '@kube-usher/engine';
import { violationsIn, type Call } from '@kube-usher/simulation';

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
export function idleExceptions(engines: Engines, used: ReadonlySet<string> | undefined, now: number): IdleException[] {
  const isAudited = (step: Step): boolean => 'checks' in step && coversOperation(step.match.rules, 'CREATE');
  return [...engines.validator.exceptions, ...engines.defaulter.exceptions].flatMap((exception): IdleException[] => {
    const summary = summaryOf(exception);
    if (exception.expires && exception.expires.getTime() <= now) return [{ ...summary, state: 'expired' }];
    return used?.has(exception.name) === false && exception.targets.some(isAudited)
      ? [{ ...summary, state: 'unused' }]
      : [];
  });
}
