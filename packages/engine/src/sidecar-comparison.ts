// `requiredSidecars` and an exception for a sidecar both ask whether a Pod runs what the platform would have injected.
// The kind Sidecar answers, so that neither has to know what injection does.
import type { Path, SourceDocument } from '@kube-usher/documents';
import type { Awaitable } from './awaitable.ts';
import type { Finding } from './finding.ts';
import type { StepContext } from './step-context.ts';
import type { Subject } from './validating/subject.ts';

export interface SidecarComparison {
  /** Each way in which the Pod does not run the sidecar. Paths start at the Pod. */
  differences(): readonly Omit<Finding, 'check'>[];
  /** Why this container, with this volume, is not the sidecar's own. Undefined when it is. */
  whyNotOwn(container: string, volume: string | undefined): string | undefined;
}

/** It works the answer out once for each subject, however often it is asked. */
export type CompareWithSidecar = (subject: Subject, context: StepContext) => Awaitable<SidecarComparison>;

/** Finds the Sidecar whose name stands at `path`. Throws a `DocumentError` when there is none. */
export type SidecarFinder = (name: string, source: SourceDocument, path: Path) => CompareWithSidecar;
