import { formatPath } from '@kube-usher/documents';
import type { Explanation, Notice } from '@kube-usher/engine';
import type { PathStep } from '@kube-usher/patch-builder';
import type { Defaults } from './document.ts';

/** What one attempt at a review did, beside the object that it made. An attempt may be thrown away. */
export interface Trace {
  /** The documents that set a field. */
  readonly changed: Defaults[];
  /** Kept only when someone asks why. */
  readonly steps: Explanation[] | undefined;
  readonly notices: Notice[];
  /** An image was left unpinned only because there was no way to ask its registry. */
  lacksDigests: boolean;
}

export function noteField(trace: Trace, document: Defaults, ...path: readonly PathStep[]): void {
  if (!trace.changed.includes(document)) trace.changed.push(document);
  trace.steps?.push({ document: document.id, type: 'field', detail: formatPath(path) });
}

export function noteHeldBack(trace: Trace, document: Defaults, path: readonly PathStep[], why: string): void {
  trace.steps?.push({ document: document.id, type: 'skipped', detail: `${formatPath(path)}: ${why}` });
}
