// What an UPDATE does to a sidecar. Of a running Pod's containers only images and resources can change, and debug
// containers can be added. All else that differs from the rendering is old, whatever the new labels and annotations say.
import { getField, isEqual, TextMap } from '@kube-usher/admission-types';
import { allContainersOf, containersOf, textOf, type Container, type Pod } from '@kube-usher/kubernetes';
import { isContainerPointer, splitAddition, stepsOf } from '../additions.ts';
import { setOf } from '../claims.ts';
import type { Sidecar } from '../sidecar.ts';
import { readStatus, type SidecarStatus } from '../status.ts';
import type { Scope } from './examination.ts';

/** Tells a sidecar's containers from the app's without rendering, which an author can steer or break. */
export interface Membership {
  /** Its template or the Pod's status gives the sidecar a container of this name. */
  isCertain(name: string): boolean;
  /** The template makes the name of a container from a value, and could make this one. */
  isPossible(name: string): boolean;
  /** The containers that only the old status marked as the sidecar's, and that the new one does not. */
  readonly disowned: readonly string[];
}

export function membershipOf({ name, stable, canary }: Sidecar, { subject, claimed, around }: Scope): Membership {
  const isNamed = (container: string, how: string): boolean =>
    stable.outline.namesContainer(container) === how || canary?.outline.namesContainer(container) === how;
  const listedBefore = containersListed(readStatus(subject.before?.pod ?? {}), name);
  const [listed, wasListed] = [setOf(containersListed(claimed.statuses, name)), setOf(listedBefore)];
  return {
    isCertain: (container) => isNamed(container, 'literally') || listed.has(container) || wasListed.has(container),
    isPossible: (container) => isNamed(container, 'possibly'),
    disowned: listedBefore.filter(
      (one) => around.containers.has(one) && !listed.has(one) && !isNamed(one, 'literally'),
    ),
  };
}

function containersListed(statuses: readonly SidecarStatus[], sidecar: string): string[] {
  const claims = statuses.flatMap(({ name, added }) => (name === sidecar ? added : []));
  return claims.filter(isContainerPointer).map((claim) => stepsOf(splitAddition(claim).pointer)[2] ?? '');
}

export interface Changes {
  /** The init and regular containers that are not as they were. */
  readonly containers: readonly Container[];
  isAdded(container: string): boolean;
  /** Whether this field of the container has changed. A container with a new image answers for all its fields. */
  touches(container: string, field: unknown): boolean;
}

export function changesOf(old: Pod, { pod, around }: Scope): Changes {
  const before = new TextMap(allContainersOf(old.spec).map((container) => [textOf(container.name), container]));
  return {
    containers: containersOf(pod.spec).filter((container) => !isEqual(before.get(textOf(container.name)), container)),
    isAdded: (name) => !before.has(name),
    touches(name, field) {
      const [was, is] = [before.get(name), around.containers.get(name)?.entry];
      return ['image', textOf(field)].some((key) => !isEqual(getField(was, key), getField(is, key)));
    },
  };
}
