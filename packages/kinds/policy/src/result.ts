import type { ValidatingOutcome } from '@kube-usher/admission-types';
import type { Path, SourceDocument } from '@kube-usher/documents';
import type { Rule } from '@kube-usher/rule-matching';

export type Action = 'Deny' | 'Warn' | 'Audit';

export interface Violation {
  /** The policy's name. */
  readonly policy: string;
  /** The policy as `Kind/name`. */
  readonly document: string;
  /** What an exception would name. */
  readonly check: string;
  /** What is wrong, and the remedy. */
  readonly message: string;
  /** The strictest of the policy's actions. */
  readonly action: Action;
  readonly container?: string;
  /** From the root of the object, such as `spec.containers[0].image`. It may be a field that is missing. */
  readonly field?: string;
  /** The steps of `field`. */
  readonly path?: Path;
}

export interface ExceptionSummary {
  readonly name: string;
  readonly policy: string;
  readonly reason: string;
  /** The first instant at which it excuses nothing. */
  readonly expires?: Date;
  readonly source: SourceDocument;
}

export interface UsedException extends ExceptionSummary {
  readonly excused: readonly Violation[];
}

export interface PolicySummary {
  /** `Kind/name`. */
  readonly id: string;
  readonly name: string;
  readonly actions: readonly Action[];
  /** The requests that it judges, with the subresources that its checks imply. */
  readonly rules: readonly Rule[];
  readonly source: SourceDocument;
}

export type Validation = ValidatingOutcome & {
  /** Those of every action, less the excused ones. */
  readonly violations: readonly Violation[];
  /** Checks that could not be evaluated. Each has its policy's action, as a violation would. */
  readonly errors: readonly Violation[];
  readonly exceptions: readonly UsedException[];
};
