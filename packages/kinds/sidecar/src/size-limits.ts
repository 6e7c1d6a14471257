// An injection whose result the API server could not store is denied before the work of making it is done.
import {
  MAX_ANNOTATIONS_BYTES,
  MAX_OBJECT_BYTES,
  nameOf,
  sizeOf,
  type Container,
  type Pod,
} from '@kube-usher/kubernetes';
import { InjectionDenied } from './injection-denied.ts';
import type { Version } from './sidecar.ts';

/** Measuring a whole Pod would slow every review, so less than this is added to one unmeasured. */
export const SMALL_BYTES = 64 * 1024;

const ANNOTATIONS_LIMIT = `the API server's limit of ${MAX_ANNOTATIONS_BYTES / 1024} KiB`;

/** Throws `InjectionDenied` if the Pod has no room for this many more bytes. */
export function checkPodSize(pod: Pod, added: number, { name }: Version): void {
  if (added < SMALL_BYTES || added + sizeOf(pod) <= MAX_OBJECT_BYTES) return;
  throw new InjectionDenied(
    'too-large',
    `sidecar ${name} would take the Pod past the API server's limit of 3 MiB; give the Pod fewer containers or shorter parameters`,
  );
}

/** The room that is left for annotations. Parameters and the status are among them, so this bounds those too. */
export function annotationBytesLeft({ metadata }: Pod): number {
  const annotations: Readonly<Record<string, unknown>> | undefined = metadata?.annotations;
  let left = MAX_ANNOTATIONS_BYTES;
  for (const key in annotations) {
    const value = annotations[key];
    left -= key.length + (typeof value === 'string' ? value.length : 0);
  }
  return left;
}

/** A webhook sees a Pod before the API server has checked this. Throws `InjectionDenied`. */
export function checkAnnotationsSize(pod: Pod): void {
  if (annotationBytesLeft(pod) >= 0) return;
  throw new InjectionDenied('too-large', `the Pod's annotations pass ${ANNOTATIONS_LIMIT}; shorten them`);
}

/** The status names a container for each thing that is added to it. Throws `InjectionDenied` if once each is too much. */
export function checkRoomInStatus(containers: readonly Container[], version: Version): void {
  const length = containers.reduce(
    (sum, container) => sum + '"/spec/containers//",'.length + nameOf(container).length,
    0,
  );
  if (length > MAX_ANNOTATIONS_BYTES) throw statusTooLarge(version);
}

export function statusTooLarge({ name }: Version): InjectionDenied {
  return new InjectionDenied(
    'too-large',
    `the record of what sidecar ${name} adds would take the Pod's annotations past ${ANNOTATIONS_LIMIT}; give the Pod fewer containers or shorter annotations`,
  );
}
