import type { Notes, ReviewEvent } from '@kube-usher/admission-types';
import type { EngineContext, Explanation, Mutation } from '@kube-usher/documents';
import { createPatch } from '@kube-usher/patch-builder';
import type { Defaults } from './document.ts';
import type { Settled, WriteRequest } from './settle.ts';
import type { Notice } from './trace.ts';

/** How a review would have gone with one Shadow document applied too. */
export interface Trial {
  readonly document: Defaults;
  readonly result: Settled;
}

/** A Pod with thousands of containers must not fill the audit log, or its controller's events. */
const MAX_LISTED = 50;

export function outcomeOf(request: WriteRequest, result: Settled, trials: readonly Trial[]): Mutation {
  const { object, changed, matched, notices } = result;
  const denial = notices.find((notice) => notice.denies);
  const events: ReviewEvent[] = denial ? [] : changed.map(({ id }) => ({ document: id, event: 'applied' }));
  let notes: Notes | undefined;
  if (notices.length > 0 || trials.length > 0) {
    events.push(...eventsOf(notices, ''), ...trials.flatMap(trialEvents));
    const warnings = messagesOf(notices.filter((notice) => !notice.denies));
    const shadow = trials.flatMap(describeTrial).join('; ');
    notes = { ...(warnings.length > 0 && { warnings }), ...(shadow && { auditAnnotations: { shadow } }) };
  }

  if (denial) {
    const message = listed(messagesOf(notices.filter((notice) => notice.denies)), '; ');
    return { verdict: 'denied', message, reason: denial.event, events, ...notes };
  }
  if (object === request.object) {
    return { verdict: 'allowed', reason: matched.length > 0 ? 'nothing-absent' : 'no-match', events, ...notes };
  }
  const patch = createPatch(request.object, object);
  return { verdict: 'patched', patch, object, reason: 'defaulted', events, ...notes };
}

export function explainAll(
  explain: NonNullable<EngineContext['explain']>,
  result: Settled,
  trials: readonly Trial[],
): void {
  for (const step of result.steps ?? []) explain(step);
  for (const trial of trials) {
    for (const step of ownSteps(trial)) {
      // A `field` step says that the field was set.
      const isField = step.type === 'field';
      explain(isField ? { ...step, type: 'skipped', detail: `Shadow mode: would set ${step.detail}` } : step);
    }
    for (const { message } of ownNotices(trial)) {
      explain({ document: trial.document.id, type: 'skipped', detail: `Shadow mode: ${message}` });
    }
  }
}

function messagesOf(notices: readonly Notice[]): string[] {
  return [...new Set(notices.map(({ document, message }) => `${document.id}: ${message}`))];
}

/** One event of each kind for each document, however many containers are concerned. */
function eventsOf(notices: readonly Notice[], prefix: string): ReviewEvent[] {
  const distinct = new Map(notices.map(({ document: { id }, event }) => [`${id} ${event}`, { id, event }]));
  return [...distinct.values()].map(({ id, event }) => ({ document: id, event: prefix + event }));
}

function ownSteps({ document, result }: Trial): Explanation[] {
  return result.steps?.filter((step) => step.document === document.id) ?? [];
}

function ownNotices({ document, result }: Trial): Notice[] {
  return result.notices.filter((notice) => notice.document === document);
}

function trialEvents(trial: Trial): ReviewEvent[] {
  const { document, result } = trial;
  const changes = result.changed.includes(document) ? [{ document: document.id, event: 'shadow-changed' }] : [];
  return [...changes, ...eventsOf(ownNotices(trial), 'shadow-')];
}

function describeTrial(trial: Trial): string[] {
  const { id } = trial.document;
  const denial = ownNotices(trial).find((notice) => notice.denies);
  if (denial) return [`${id} would deny: ${denial.event}`];
  const paths = ownSteps(trial).flatMap(({ type, detail }) => (type === 'field' ? [detail] : []));
  return paths.length === 0 ? [] : [`${id} would set ${listed(paths, ', ')}`];
}

function listed(items: readonly string[], separator: string): string {
  const more = items.length > MAX_LISTED ? [`and ${items.length - MAX_LISTED} more`] : [];
  return [...items.slice(0, MAX_LISTED), ...more].join(separator);
}
