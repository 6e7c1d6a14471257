// Settling may take several attempts, so nothing is reported until one of them stands.
import type { Denied } from '@kube-usher/admission-types';
import {
  distinctEvents,
  explainMatch,
  reportNotices,
  reportShadow,
  type Mutated,
  type Report,
} from '@kube-usher/engine';
import type { Defaults } from './document.ts';
import type { Settled, WriteRequest } from './settle.ts';

/** How a review would have gone with one Shadow document applied too. */
export type Trial = { readonly document: Defaults } & ({ readonly result: Settled } | { readonly failure: string });

export function reportResult(
  request: WriteRequest,
  result: Settled,
  trials: readonly Trial[],
  report: Report,
): Mutated | Denied {
  const { object, changed, matched, notices } = result;
  for (const step of result.steps ?? []) report.explain?.(step);
  for (const { id } of changed) report.countChange(id, 'applied');
  report.lacksDigests ||= result.lacksDigests;
  const denial = reportNotices(notices, report);
  for (const trial of trials) reportTrial(trial, report);
  const reason = object !== request.object ? 'defaulted' : matched.length > 0 ? 'nothing-absent' : 'no-match';
  return denial ?? { object, reason };
}

function reportTrial(trial: Trial, report: Report): void {
  const { id } = trial.document;
  if ('failure' in trial) {
    reportShadow(id, { would: 'fail', why: trial.failure }, report);
    return;
  }
  const { result } = trial;
  const steps = result.steps?.filter((step) => step.document === id) ?? [];
  const notices = result.notices.filter((notice) => notice.document === id);
  for (const step of steps) if (step.type !== 'field') report.explain?.(step);
  for (const { message } of notices) report.explain?.(explainMatch(id, `Shadow mode: ${message}`));

  const denial = notices.find(({ denies }) => denies);
  const paths = steps.flatMap(({ type, detail }) => (type === 'field' ? [detail] : []));
  if (denial) reportShadow(id, { would: 'deny', why: denial.event }, report);
  else if (paths.length > 0) reportShadow(id, { would: 'set', paths }, report);
  for (const { event } of distinctEvents(notices)) report.count(id, `shadow-${event}`);
}
