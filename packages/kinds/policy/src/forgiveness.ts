// An UPDATE answers only for what it brings, so that an object from before a policy can still be relabelled or lose its
// finalizer. A violation is forgiven only while what its check reads is unchanged: a Pod over a cap may not go further.
import { TextMap } from '@kube-usher/admission-types';
import { checkBudget, volumeUsesOf, type Finding, type UpdateSubject } from '@kube-usher/engine';
import {
  allContainersOf,
  debugContainersOf,
  entriesOf,
  isWritableVolume,
  textOf,
  type Container,
} from '@kube-usher/kubernetes';
import type { Section } from './section.ts';

/** A finding, with the section that made it. */
export interface SectionFinding extends Finding {
  readonly section: Section;
}

/** Those of `findings` that `old`, the findings of the old object, do not account for. */
export function withoutForgiven(
  findings: readonly SectionFinding[],
  old: readonly SectionFinding[],
  subject: UpdateSubject,
): SectionFinding[] {
  const unclaimed = new TextMap<SectionFinding[]>();
  for (const finding of old.toReversed()) {
    checkBudget(1);
    const twins = unclaimed.get(keyOf(finding)) ?? [];
    unclaimed.set(keyOf(finding), twins);
    twins.push(finding);
  }
  const fresh = freshContainers(subject);
  const update = { subject, hasFreshContainer: fresh.size > 0, isFresh: (container: string) => fresh.has(container) };
  const isOpened = openedToFresh(subject, fresh);

  return findings.filter((finding) => {
    checkBudget(1);
    if (finding.section.isOld) return !finding.section.isOld(finding);
    if (finding.isPrivilege && isOpened(finding)) return true;
    // Each old finding accounts for one new one, so a violation cannot be repeated for free.
    const twin = unclaimed.get(keyOf(finding))?.pop();
    if (twin?.section !== finding.section) return true;
    if (finding.container !== undefined && fresh.has(finding.container)) return true;
    return !finding.section.isUnchanged?.(finding, twin, update);
  });
}

function keyOf({ check = '', container = '', message }: Finding): string {
  return `${check} ${container} ${message}`;
}

/** The names of the containers that an UPDATE adds, or gives another image. */
function freshContainers({ pod, before }: UpdateSubject): TextMap<true> {
  const nameOf = ({ name }: Container): string => textOf(name);
  const old = new TextMap(allContainersOf(before.pod?.spec).map((container) => [nameOf(container), container]));
  const fresh = new TextMap<true>();
  for (const container of allContainersOf(pod?.spec)) {
    const twin = old.get(nameOf(container));
    if (!twin || twin.image !== container.image) fresh.set(nameOf(container), true);
  }
  return fresh;
}

/**
 * Tells whether a container that is new, or has a new image, can get into the container that a finding is about, or into
 * one that mounts its volume. It can through a shared process namespace, through a writable volume that both mount, and
 * as a debug container that targets it.
 */
function openedToFresh(subject: UpdateSubject, fresh: TextMap<true>): (finding: Finding) => boolean {
  const spec = subject.pod?.spec;
  if (fresh.size === 0) return () => false;
  if (spec?.shareProcessNamespace) return () => true;

  const usersOf = (volume: unknown): string[] =>
    (volumeUsesOf(subject).get(textOf(volume)) ?? []).map(({ container }) => textOf(container));
  const added = debugContainersOf(spec).filter(({ name }) => fresh.has(textOf(name)));
  const opened = new TextMap(added.map(({ targetContainerName }) => [textOf(targetContainerName), true]));
  for (const users of entriesOf(spec?.volumes)
    .filter(isWritableVolume)
    .map(({ name }) => usersOf(name))) {
    if (users.some((user) => fresh.has(user))) for (const user of users) opened.set(user, true);
  }
  return ({ container, volume }) =>
    (container === undefined ? usersOf(volume) : [container]).some((one) => opened.has(one));
}
