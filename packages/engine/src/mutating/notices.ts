import { abridge, deny, type Denied } from '@kube-usher/admission-types';
import type { Mismatch } from '../matching.ts';
import { distinctEvents, listSome, type Report } from '../report.ts';
import type { Step } from '../step.ts';

/** Something about a mutating document that the user must hear of, and that is counted. */
export interface Notice {
  /** `Kind/name`. */
  readonly document: string;
  readonly event: string;
  readonly message: string;
  readonly denies?: boolean;
}

/** A Pod with thousands of containers must not fill its controller's events. */
const MAX_LISTED = 50;
const MAX_LENGTH = 4096;

/** Most mismatches are no news. A condition that cannot be evaluated denies, and another version earns a warning. */
export function noticeOfMismatch({ id: document }: Step, { by, why }: Mismatch): Notice | undefined {
  if (by === 'error') return { document, event: 'condition-failed', message: why, denies: true };
  return by === 'version' ? { document, event: 'other-version', message: `not applied, as ${why}` } : undefined;
}

/** Counts the notices and warns of them. If any of them denies, it gives the denial. */
export function reportNotices(notices: readonly Notice[], report: Report): Denied | undefined {
  if (notices.length === 0) return undefined;
  const messagesOf = (denies: boolean): string[] => [
    ...new Set(
      notices
        .filter((one) => (one.denies ?? false) === denies)
        .map((one) => `${one.document}: ${abridge(one.message, MAX_LENGTH)}`),
    ),
  ];
  for (const { document, event } of distinctEvents(notices)) report.count(document, event);
  for (const warning of messagesOf(false)) report.warn(warning);
  const first = notices.find(({ denies }) => denies);
  return first && deny(listSome(messagesOf(true), MAX_LISTED, '; '), { reason: first.event });
}
