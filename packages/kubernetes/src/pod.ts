import { getField, isObject, type AdmissionRequest } from '@kube-usher/admission-types';
import type { Container, Pod, PodSpec, Volume, VolumeMount } from './pod-types.generated.ts';

/** The lists that hold containers, in the order in which they start. */
export const CONTAINER_LISTS = ['initContainers', 'containers', 'ephemeralContainers'] as const;
export type ContainerList = (typeof CONTAINER_LISTS)[number];

export const TOKEN_PATH = '/var/run/secrets/kubernetes.io/serviceaccount';
const NONE: readonly never[] = [];

/** The objects in a list. A mutating webhook sees objects before they are validated, so this trusts no type. */
export function entriesOf<T>(list: readonly T[] | undefined): readonly T[] {
  if (!Array.isArray(list)) return NONE;
  return (list.every(isObject) ? list : list.filter(isObject)) as T[];
}

/** An entry's name, as a key. It is empty where an object that is not yet validated has none. */
export function nameOf({ name }: { readonly name?: unknown }): string {
  return textOf(name);
}

/** A name or other string of an object that has not been validated. Anything else counts as empty. */
export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

/** The init containers, then the regular ones: those that a Pod is created with. */
export function containersOf(spec: PodSpec | undefined): readonly Container[] {
  const init = entriesOf(spec?.initContainers);
  return init.length === 0 ? entriesOf(spec?.containers) : init.concat(entriesOf(spec?.containers));
}

/** Every container, ephemeral ones included. */
export function allContainersOf(spec: PodSpec | undefined): readonly Container[] {
  return containersOf(spec).concat(entriesOf(spec?.ephemeralContainers));
}

/** The containers that `kubectl debug` adds. One with a target shares that container's processes. */
export function debugContainersOf(
  spec: PodSpec | undefined,
): readonly (Container & { targetContainerName?: string })[] {
  return entriesOf(spec?.ephemeralContainers);
}

/** Whether one container can leave files or sockets in the volume for another. The kubelet alone writes the rest. */
export function isWritableVolume({ configMap, secret, downwardAPI, projected, image }: Volume): boolean {
  return !(configMap ?? secret ?? downwardAPI ?? projected ?? image);
}

/** Whether the request is about a Pod or one of its subresources. */
export function isPodRequest({ resource }: Pick<AdmissionRequest, 'resource'>): boolean {
  return resource.resource === 'pods' && resource.group === '';
}

/** The kubelet deletes a mirror Pod whose spec differs from its file, so one must never be mutated. */
export function isMirrorPod(pod: Pod): boolean {
  return getField(pod.metadata?.annotations, 'kubernetes.io/config.mirror') !== undefined;
}

export function isWindowsPod({ spec }: Pod): boolean {
  const selector = spec?.nodeSelector;
  return (spec?.os?.name ?? selector?.['kubernetes.io/os'] ?? selector?.['beta.kubernetes.io/os']) === 'windows';
}

/** A container with `image: auto` stands for one that an injector fills in. */
export function isPlaceholder(container: Pick<Container, 'image'>): boolean {
  return container.image === 'auto';
}

/** Whether this is where the ServiceAccount admission plugin mounts the Pod's token. */
export function isTokenMount(mount: VolumeMount): boolean {
  return mount.mountPath === TOKEN_PATH;
}

/** Whether the Pod's own `spec.resources` names this resource. Its containers' values then depend on it. */
export function isPodLevelResource({ spec }: Pod, resource: string): boolean {
  const resources = spec?.resources;
  return (getField(resources?.requests, resource) ?? getField(resources?.limits, resource)) !== undefined;
}
