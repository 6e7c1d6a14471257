import type { AdmissionRequest } from '@kube-usher/admission-types';
import type { EngineContext, Explanation } from '@kube-usher/documents';
import { MatchConditionError, type Miss } from '@kube-usher/rule-matching';
import { NO_FINDINGS, type Finding, type Remarks, type Section } from './check.ts';
import type { Policy } from './policy.ts';
import { freshContainers, type Subject } from './subject.ts';
import { readOnlyShared, versionMessage, versionsNamed } from './versions.ts';

/** The check under which a failure to match is reported. */
export const MATCH_CHECK = 'match';

export interface Hearing {
  readonly subject: Subject;
  readonly remarks: Remarks;
  readonly explain: EngineContext['explain'];
  readonly isAdvisory: EngineContext['isAdvisory'];
}

/** What a policy holds against a request, before exceptions. */
export function judge(policy: Policy, hearing: Hearing): readonly Finding[] {
  const { subject, remarks, explain } = hearing;
  const miss = missOf(policy, subject.request, subject);
  if (!miss) {
    remarks.skipped = undefined;
    const findings = newFindings(policy, hearing);
    explain?.(explanationOf(policy, remarks.skipped));
    return findings;
  }
  // The enforcing entry gets a call of its own, which the API server converts.
  const comesConverted = hearing.isAdvisory === true && policy.canDeny;
  if (!(miss instanceof MatchConditionError) && (miss.by !== 'version' || comesConverted)) {
    explain?.(explanationOf(policy, miss.why));
    return NO_FINDINGS;
  }

  const message = miss instanceof MatchConditionError ? miss.message : versionMessage(policy.rules, subject.request);
  explain?.({ document: policy.id, type: 'matched', detail: message });
  // Where the old object breaks a condition too, an update that would pass whatever its value is let through.
  const isOld = subject.before && oldMissOf(policy, subject) instanceof MatchConditionError;
  return isOld && newFindings(policy, hearing).length === 0
    ? NO_FINDINGS
    : [{ check: MATCH_CHECK, message, isError: true }];
}

function explanationOf({ id, title }: Policy, whySkipped: string | undefined): Explanation {
  const detail = (whySkipped ?? 'its match holds') + title.slice(id.length);
  return { document: id, type: whySkipped === undefined ? 'matched' : 'skipped', detail };
}

/**
 * A miss by version stands, and becomes an error, unless the policy suits any version: to skip the policy would make
 * the other version a way round it.
 */
function missOf(
  policy: Policy,
  request: AdmissionRequest,
  { namespace }: Subject,
): Miss | MatchConditionError | undefined {
  try {
    const miss = policy.missOf(request, namespace);
    if (miss?.by !== 'version') return miss;
    const conditions = policy.match.matchConditions?.map(({ expression }) => expression) ?? [];
    if (!readOnlyShared(conditions)(request)) return miss;

    const [version = ''] = versionsNamed(policy.rules, request);
    const other = policy.missOf({ ...request, resource: { ...request.resource, version } }, namespace);
    return other ?? (policy.sections.every((section) => section.suitsAnyVersion?.(request) ?? true) ? undefined : miss);
  } catch (error) {
    if (error instanceof MatchConditionError) return error;
    throw error;
  }
}

/** How the policy would have matched an update that changed nothing. */
function oldMissOf(policy: Policy, subject: Subject): ReturnType<typeof missOf> {
  const { request } = subject;
  return missOf(policy, request.operation === 'UPDATE' ? { ...request, object: request.oldObject } : request, subject);
}

function newFindings(policy: Policy, hearing: Hearing): readonly Finding[] {
  let all = NO_FINDINGS;
  for (const section of policy.sections) {
    const findings = section.judge(hearing.subject, hearing.remarks);
    if (findings.length > 0) all = all.concat(withoutOld(findings, section, policy, hearing));
  }
  return all;
}

/** An update answers only for what it brings, so that an object from before the policy can still lose its finalizer. */
function withoutOld(
  findings: readonly Finding[],
  section: Section,
  policy: Policy,
  { subject, remarks }: Hearing,
): readonly Finding[] {
  const { before } = subject;
  if (!before || findings.every(({ recurs }) => recurs === 'always')) return findings;
  // An object that the policy did not select had no violation of it.
  const miss = oldMissOf(policy, subject);
  if (miss && !(miss instanceof MatchConditionError)) return findings;

  const keyOf = ({ check, message }: Finding): string => `${check} ${message}`;
  const old = new Set(section.judge(before, remarks).map(keyOf));
  const fresh = freshContainers(subject);
  return findings.filter((finding) => {
    if (finding.recurs === 'always' || !old.has(keyOf(finding))) return true;
    if (finding.recurs === 'with-any-container') return fresh.size > 0;
    return finding.container !== undefined && fresh.has(finding.container);
  });
}
