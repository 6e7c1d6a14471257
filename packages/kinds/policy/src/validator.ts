import type { AdmissionRequest } from '@kube-usher/admission-types';
import { compileAdmissionPolicies } from '@kube-usher/kind-admission-policy';
import { mapDocuments, readKind, type Configuration, type Engine, type EngineContext } from '@kube-usher/documents';
import { indexMatches, type Rule } from '@kube-usher/rule-matching';
import { adoptAdmissionPolicy } from './admission-policy.ts';
import type { Finding, Remarks } from './check.ts';
import { distinctRules } from './coverage.ts';
import { exceptionSchema } from './exception-schema.ts';
import { compileException, type Exception } from './exceptions.ts';
import { judge, type Hearing } from './judge.ts';
import { policySchema } from './policy-schema.ts';
import { compilePolicy } from './policy.ts';
import { COMPLIANT, report, type Charge } from './report.ts';
import type { ExceptionSummary, PolicySummary, Validation } from './result.ts';
import { sidecarsOf } from './sidecars.ts';
import { subjectOf } from './subject.ts';

export interface ValidatorOptions {
  /** The time in milliseconds since 1970, by which exceptions expire. */
  readonly now: () => number;
}

export interface Validator extends Engine<Validation> {
  readonly advisoryRules: readonly Rule[];
  readonly policies: readonly PolicySummary[];
  readonly exceptions: readonly ExceptionSummary[];
  review(request: AdmissionRequest, context: EngineContext): Validation;
}

/** Throws a `DocumentError` for a bad configuration. */
export function compileValidator(configuration: Configuration, { now }: ValidatorOptions): Validator {
  const findSidecar = sidecarsOf(configuration);
  const policies = [
    ...mapDocuments(readKind(configuration, policySchema), (one) => compilePolicy(one, findSidecar)),
    ...compileAdmissionPolicies(configuration).map(adoptAdmissionPolicy),
  ];
  const exceptions = mapDocuments(readKind(configuration, exceptionSchema), (one) =>
    compileException(one, policies, findSidecar),
  );
  const exceptionsOf = new Map<string, Exception[]>(policies.map(({ name }) => [name, []]));
  for (const exception of exceptions) exceptionsOf.get(exception.summary.policy)?.push(exception);

  const candidates = indexMatches(policies, (policy) => policy.match);

  return {
    rules: distinctRules(policies.filter(({ canDeny }) => canDeny)),
    advisoryRules: distinctRules(policies.filter(({ canDeny }) => !canDeny)),
    policies,
    exceptions: exceptions.map(({ summary }) => summary),
    review(request, { namespace, explain, isAdvisory }) {
      const remarks: Remarks = { annotations: [], events: [] };
      const hearing: Hearing = { subject: subjectOf(request, namespace), remarks, explain, isAdvisory };
      const charges: Charge[] = [];
      let time: number | undefined;
      for (const policy of explain ? policies : candidates(request, namespace)) {
        for (const finding of judge(policy, hearing)) {
          time ??= now();
          charges.push({ policy, finding, ...excuse(finding, exceptionsOf.get(policy.name) ?? [], hearing, time) });
        }
      }
      const isQuiet = charges.length + remarks.annotations.length + remarks.events.length === 0;
      return isQuiet ? COMPLIANT : report(charges, remarks, time ?? now());
    },
  };
}

/** Of the exceptions that cover a finding, the one that lasts longest is used, so that no expiry warns in vain. */
function excuse(
  finding: Finding,
  exceptions: readonly Exception[],
  { subject, explain }: Hearing,
  time: number,
): Pick<Charge, 'excusedBy' | 'expired'> {
  const endOf = ({ summary }: Exception): number => summary.expires?.getTime() ?? Infinity;
  let longest: Exception | undefined;
  for (const exception of exceptions) {
    const miss = exception.missOf(finding, subject);
    if (miss === undefined && (!longest || endOf(exception) > endOf(longest))) longest = exception;
    const why = miss ?? (endOf(exception) > time ? undefined : 'it has expired');
    explain?.({
      document: exception.id,
      type: why ? 'skipped' : 'matched',
      detail: why ?? `it covers ${finding.check}`,
    });
  }
  return longest && endOf(longest) <= time ? { expired: longest } : { excusedBy: longest };
}
