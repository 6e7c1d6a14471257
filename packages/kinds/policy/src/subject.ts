import { getField, isObject, type AdmissionRequest, type KubernetesObject } from '@kube-usher/admission-types';
import type { Path } from '@kube-usher/documents';
import { allContainersOf, isPodRequest, podTemplatePath, type Pod } from '@kube-usher/kubernetes';

/** The subresources through which a running Pod's containers change. Their object is the whole Pod. */
export const POD_SUBRESOURCES: readonly string[] = ['ephemeralcontainers', 'resize'];

const ROOT: Path = [];

/** A request as the checks see it, worked out once for all policies. */
export interface Subject {
  readonly request: AdmissionRequest;
  readonly namespace: KubernetesObject | undefined;
  /** The object that is written. Undefined for DELETE, CONNECT, and subresources such as `status`. */
  readonly written: KubernetesObject | undefined;
  /** The Pod that is written, or the written workload's Pod template. */
  readonly pod: Pod | undefined;
  /** Where `pod` stands in the object. It is empty unless `pod` is a template. */
  readonly podPath: Path;
  /** On UPDATE, the old object, as if it were being created. */
  readonly before: Subject | undefined;
}

export function subjectOf(request: AdmissionRequest, namespace: KubernetesObject | undefined): Subject {
  const { operation, subResource, kind } = request;
  const isPod = isPodRequest(request);
  const isWhole = !subResource || (isPod && POD_SUBRESOURCES.includes(subResource));
  const written = isWhole && (operation === 'CREATE' || operation === 'UPDATE') ? request.object : undefined;

  const podPath = isPod
    ? ROOT
    : podTemplatePath({ apiVersion: kind.group ? `${kind.group}/${kind.version}` : kind.version, kind: kind.kind });
  const pod = (podPath as readonly string[] | undefined)?.reduce<unknown>(getField, written);
  const before =
    request.operation === 'UPDATE'
      ? subjectOf({ ...request, operation: 'CREATE', object: request.oldObject, oldObject: null }, namespace)
      : undefined;
  return { request, namespace, written, pod: isObject(pod) ? pod : undefined, podPath: podPath ?? ROOT, before };
}

export function isTemplate({ podPath }: Subject): boolean {
  return podPath.length > 0;
}

/** The names of the containers that an UPDATE adds, or gives another image. */
export function freshContainers({ pod, before }: Subject): ReadonlySet<string> {
  const images = new Map(allContainersOf(before?.pod?.spec).map(({ name, image }) => [name, image]));
  const fresh = allContainersOf(pod?.spec).filter(({ name, image }) => !images.has(name) || images.get(name) !== image);
  return new Set(fresh.map(({ name }) => name));
}

/** For what many findings of one review ask, so that the work does not grow with their number. */
export function oncePerSubject<T>(work: (subject: Subject) => T): (subject: Subject) => T {
  const known = new WeakMap<Subject, T>();
  return (subject) => {
    if (!known.has(subject)) known.set(subject, work(subject));
    return known.get(subject) as T;
  };
}
