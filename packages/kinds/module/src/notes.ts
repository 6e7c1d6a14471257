import type { Notes } from '@kube-usher/admission-types';
import type { Decision } from './runner.ts';

type Joined = Required<Pick<Notes, 'warnings' | 'events'>> & Pick<Notes, 'auditAnnotations'>;

/** What a module's decision adds to the reply, and how it is counted. */
export function notesOf(document: string, { warnings, auditAnnotations }: Decision, event?: string): Notes {
  const events = [...(event ? [event] : []), ...(warnings?.length ? ['warned'] : [])];
  return { warnings, auditAnnotations, events: events.map((one) => ({ document, event: one })) };
}

/** Nothing is lost: an audit key that has several values gets them all. */
export function joinNotes(all: readonly Notes[]): Joined {
  const annotations = new Map<string, string>();
  const events = new Map(
    all.flatMap((notes) => notes.events ?? []).map((one) => [`${one.document} ${one.event}`, one]),
  );
  for (const [key, value] of all.flatMap((notes) => Object.entries(notes.auditAnnotations ?? {}))) {
    const earlier = annotations.get(key) ?? value;
    annotations.set(key, earlier === value ? value : `${earlier}; ${value}`);
  }
  return {
    warnings: [...new Set(all.flatMap((notes) => notes.warnings ?? []))],
    events: [...events.values()],
    ...(annotations.size > 0 && { auditAnnotations: Object.fromEntries(annotations) }),
  };
}
