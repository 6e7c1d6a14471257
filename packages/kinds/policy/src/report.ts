import { abridge, type ReviewEvent } from '@kube-usher/admission-types';
import { formatPath } from '@kube-usher/documents';
import type { Finding, Remarks } from './check.ts';
import type { Exception } from './exceptions.ts';
import type { Policy } from './policy.ts';
import type { Action, UsedException, Validation, Violation } from './result.ts';

/** A finding, and what became of it. */
export interface Charge {
  readonly policy: Policy;
  readonly finding: Finding;
  readonly excusedBy?: Exception;
  /** One that would have excused it, had it not expired. */
  readonly expired?: Exception;
}

const EXPIRY_NOTICE_MS = 14 * 24 * 60 * 60 * 1000;

/** Some hundreds of lines, and modest for a controller that copies a denial into its status. */
const MAX_LIST_LENGTH = 64 * 1024;
/** Above Kubernetes' 5 KiB for a `messageExpression`. */
const MAX_LINE_LENGTH = 6 * 1024;

const ACTIONS: readonly Action[] = ['Deny', 'Warn', 'Audit'];
const EVENTS: Readonly<Record<Action, string>> = { Deny: 'denied', Warn: 'warned', Audit: 'audited' };

export const COMPLIANT: Validation = {
  verdict: 'allowed',
  reason: 'compliant',
  violations: [],
  errors: [],
  exceptions: [],
};

export function report(charges: readonly Charge[], remarks: Remarks, now: number): Validation {
  const standing = charges.filter(({ excusedBy }) => !excusedBy);
  const under = (action: Action): Charge[] => standing.filter((charge) => actionsOf(charge).includes(action));
  const [denied, warned, audited] = [under('Deny'), under('Warn'), under('Audit')];
  const exceptions = usedExceptions(charges);

  const annotations = new Map<string, string>();
  const annotate = (key: string, text: string): void => {
    const earlier = annotations.get(key) ?? text;
    if (text !== '') annotations.set(key, earlier === text ? text : `${earlier}, ${text}`);
  };
  annotate('violations', listed(audited).join('\n'));
  annotate('exceptions', exceptions.map(describeUse).join('\n'));
  for (const [key, text] of remarks.annotations) annotate(key, text);

  const notes = {
    violations: standing.filter(({ finding }) => !finding.isError).map(violationOf),
    errors: standing.filter(({ finding }) => finding.isError).map(violationOf),
    exceptions,
    warnings: [...exceptions.flatMap((used) => expiryNotice(used, now)), ...listed(warned)],
    auditAnnotations: annotations.size > 0 ? Object.fromEntries(annotations) : undefined,
    events: [...eventsOf(charges), ...remarks.events],
  };

  if (denied.length === 0) {
    const reason =
      warned.length > 0 ? 'warned' : audited.length > 0 ? 'audited' : exceptions.length > 0 ? 'excused' : 'compliant';
    return { verdict: 'allowed', reason, ...notes };
  }
  const lines = listed(denied);
  return {
    verdict: 'denied',
    message: lines.length === 1 ? lines.join() : [`${denied.length} problems:`, ...lines].join('\n- '),
    code: denied.some(({ finding }) => finding.code === undefined) ? 403 : denied[0]?.finding.code,
    reason: denied.every(({ finding }) => finding.isError) ? 'policy-error' : 'violation',
    ...notes,
  };
}

function violationOf(charge: Charge): Violation {
  const { policy, finding } = charge;
  const { check, message, container, path } = finding;
  return {
    policy: policy.name,
    document: policy.id,
    check,
    message,
    action: strictestAction(charge),
    ...(container !== undefined && { container }),
    ...(path && { field: formatPath(path), path }),
  };
}

function actionsOf({ policy, finding }: Charge): readonly Action[] {
  return finding.alwaysDenies ? ['Deny'] : policy.actions;
}

function strictestAction(charge: Charge): Action {
  return ACTIONS.find((action) => actionsOf(charge).includes(action)) ?? 'Audit';
}

function listed(charges: readonly Charge[]): string[] {
  const lines: string[] = [];
  let length = 0;
  for (const charge of charges) {
    const line = lineOf(charge);
    length += line.length;
    if (length > MAX_LIST_LENGTH) return [...lines, `and ${charges.length - lines.length} more`];
    lines.push(line);
  }
  return lines;
}

function lineOf({ policy, finding, expired }: Charge): string {
  const lapse = expired?.summary.expires ? ` (${expired.id} expired at ${timeOf(expired.summary.expires)})` : '';
  const head = `${policy.title} [${finding.check}]${finding.isError ? ' could not be evaluated' : ''}`;
  return abridge(`${head}: ${finding.message}${lapse}`, MAX_LINE_LENGTH);
}

function usedExceptions(charges: readonly Charge[]): UsedException[] {
  const used = new Set(charges.flatMap(({ excusedBy }) => excusedBy ?? []));
  return [...used].map((exception) => ({
    ...exception.summary,
    excused: charges.filter(({ excusedBy }) => excusedBy === exception).map(violationOf),
  }));
}

function describeUse({ name, policy, reason, excused }: UsedException): string {
  const checks = new Set(excused.map(({ check }) => check));
  return `Exception/${name} excused ${[...checks].join(', ')} of ${policy}: ${reason}`;
}

function expiryNotice({ name, policy, expires }: UsedException, now: number): string[] {
  if (!expires || expires.getTime() - now > EXPIRY_NOTICE_MS) return [];
  return [`Exception/${name} expires at ${timeOf(expires)}; from then on this object breaks the policy ${policy}`];
}

function timeOf(date: Date): string {
  return date.toISOString().replace('.000', '');
}

/** Each counts once a review, however many findings it stands for. */
function eventsOf(charges: readonly Charge[]): ReviewEvent[] {
  const events = new Map<string, ReviewEvent>();
  const count = (document: string, event: string): void => void events.set(`${document} ${event}`, { document, event });
  for (const charge of charges) {
    const { policy, finding, excusedBy, expired } = charge;
    if (excusedBy) count(excusedBy.id, 'used');
    else count(policy.id, finding.isError ? 'error' : EVENTS[strictestAction(charge)]);
    if (expired) count(expired.id, 'expired');
  }
  return [...events.values()];
}
