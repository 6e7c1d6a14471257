import type { ReviewEvent } from '@kube-usher/admission-types';
import type { Path } from '@kube-usher/documents';
import type { Subject } from './subject.ts';
import type { SuitsAnyVersion } from './versions.ts';

export interface Finding {
  readonly check: string;
  /** Two findings of a check are the same violation when their messages are equal. */
  readonly message: string;
  readonly path?: Path;
  readonly container?: string;
  readonly volume?: string;
  /**
   * When an UPDATE is held to it although the old object had it too: `always`, or `with-any-container` that is new or
   * has a new image. Without either, only when that is its own container.
   */
  readonly recurs?: 'always' | 'with-any-container';
  /** The check could not be evaluated. */
  readonly isError?: boolean;
  /** The HTTP status of a denial, where it is not 403. */
  readonly code?: number;
  /** It denies whatever the policy's actions, as Kubernetes does when a binding's params are missing. */
  readonly alwaysDenies?: boolean;
}

/** What the checks of one review have to say beside their findings. */
export interface Remarks {
  readonly annotations: [key: string, value: string][];
  readonly events: ReviewEvent[];
  /** Why the policy that was judged last ran no check after all. */
  skipped?: string;
}

/** One field of a policy, compiled. */
export interface Section {
  /** The field's name. An exception may give it for all of its checks. */
  readonly name: string;
  readonly checks: readonly string[];
  /** False when it reads fields that could differ in another version of the resource. */
  readonly suitsAnyVersion?: SuitsAnyVersion;
  readonly judge: (subject: Subject, remarks: Remarks) => readonly Finding[];
}

export const NO_FINDINGS: readonly Finding[] = [];
