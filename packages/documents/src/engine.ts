import type {
  AdmissionRequest,
  Allowed,
  Denied,
  KubernetesObject,
  Outcome,
  Patched,
  ReviewContext,
} from '@kube-usher/admission-types';
import type { Rule } from '@kube-usher/rule-matching';

/** One step of an engine's reasoning. */
export interface Explanation {
  /** `Kind/name`. */
  readonly document: string;
  /** `field` gives the path of a field that the document set, and `parameter` a value and its source. */
  readonly type: 'matched' | 'skipped' | 'parameter' | 'field';
  readonly detail: string;
}

export interface EngineContext extends ReviewContext {
  /** Hears why each document did or did not apply. Servers leave it out, and pay nothing for it. */
  readonly explain?: (explanation: Explanation) => void;
  /** The call came through the webhook entry that has only `advisoryRules`. Another one sends what `rules` covers. */
  readonly isAdvisory?: boolean;
}

/** A mutating engine's outcome. With a patch comes the object that it gives. */
export type Mutation = Allowed | Denied | (Patched & { readonly object: KubernetesObject });

/** A compiled configuration. The servers and the command-line tool run the same ones. */
export interface Engine<Result extends Outcome = Outcome> {
  readonly ignoresManagedFields?: boolean;
  /** The requests that it must see. */
  readonly rules: readonly Rule[];
  /** Requests that it can only warn of or audit, and that may therefore go unseen in an outage. */
  readonly advisoryRules?: readonly Rule[];
  review(request: AdmissionRequest, context: EngineContext): Result | Promise<Result>;
  /** Frees what it holds, once another engine has taken its place and its reviews are answered. */
  close?(): void;
}
