import { isObject, TextMap } from '@kube-usher/admission-types';
import type { DigestAnswer, DigestQuery } from '@kube-usher/engine';
import {
  CONTAINER_LISTS,
  entriesOf,
  isPlaceholder,
  isUnderPrefix,
  nameOf,
  parseImageReference,
  type Container,
  type ContainerList,
  type Pod,
  type PodSpec,
  type Volume,
} from '@kube-usher/kubernetes';
import type { PathStep } from '@kube-usher/patch-builder';
import type { Defaults } from './document.ts';
import { checkBudgetAt } from './fill-containers.ts';
import { noteField, noteHeldBack, type Trace } from './trace.ts';

export interface PinningTask {
  readonly namespace: string;
  /** The documents that match and pin. */
  readonly documents: readonly Defaults[];
  /** On UPDATE, only an image that is new is pinned: changing another would restart its container. */
  readonly oldPod: Pod | undefined;
  /** Absent where no registry can be asked. It gives undefined while an answer is on its way. */
  readonly digestOf: ((query: DigestQuery, document: Defaults) => DigestAnswer | undefined) | undefined;
  readonly trace: Trace;
}

/** Each costs a call to the API server. */
const MAX_PULL_SECRETS = 50;
/** No Secret has a longer name. */
const MAX_NAME_LENGTH = 253;

export function pinImages(pod: Pod, task: PinningTask): Pod {
  let { spec } = pod;
  if (!spec) return pod;
  const oldImages = task.oldPod && imagesByName(task.oldPod);
  const secretNames = entriesOf(spec.imagePullSecrets)
    .flatMap(({ name }) => (typeof name === 'string' && name.length <= MAX_NAME_LENGTH && name) || [])
    .slice(0, MAX_PULL_SECRETS);
  const pinContainer = (container: Container, list: ContainerList): Container => {
    if (isPlaceholder(container) || oldImages?.get(nameOf(container)) === container.image) return container;
    const path = ['spec', list, { key: container.name }, 'image'];
    const image = pin(container.image, container.imagePullPolicy, path, secretNames, task);
    return image === undefined ? container : { ...container, image };
  };
  const pinVolume = (volume: Volume): Volume => {
    if (!volume.image) return volume;
    const path = ['spec', 'volumes', { key: volume.name }, 'image', 'reference'];
    const reference = pin(volume.image.reference, volume.image.pullPolicy, path, secretNames, task);
    return reference === undefined ? volume : { ...volume, image: { ...volume.image, reference } };
  };

  for (const list of CONTAINER_LISTS) spec = mapList(spec, list, (entry: Container) => pinContainer(entry, list));
  if (!task.oldPod) spec = mapList(spec, 'volumes', pinVolume);
  return spec === pod.spec ? pod : { ...pod, spec };
}

function imagesByName({ spec }: Pod): TextMap<string | undefined> {
  const containers = CONTAINER_LISTS.flatMap((list) => entriesOf<Container>(spec?.[list]));
  return new TextMap(containers.map((container) => [nameOf(container), container.image]));
}

function mapList<T>(spec: PodSpec, list: ContainerList | 'volumes', change: (entry: T) => T): PodSpec {
  const own: unknown = spec[list];
  if (!Array.isArray(own)) return spec;
  const entries = own.map((entry: T, index) => {
    checkBudgetAt(index);
    return isObject(entry) ? change(entry) : entry;
  });
  return entries.every((entry, index) => entry === own[index]) ? spec : { ...spec, [list]: entries };
}

/** The image with its digest, or undefined to leave it as it is. */
function pin(
  image: string | undefined,
  pullPolicy: string | undefined,
  path: readonly PathStep[],
  names: readonly string[],
  { namespace, documents, digestOf, trace }: PinningTask,
): string | undefined {
  const reference = parseImageReference(image);
  if (image === undefined || !reference || reference.digest !== undefined) return undefined;
  const document = documents.find(({ pinning }) => pinning?.prefixes.some((one) => isUnderPrefix(reference, one)));
  if (!document?.pinning) {
    for (const other of documents) noteHeldBack(trace, other, path, 'not pinned, as its registry is not listed');
    return undefined;
  }
  if (pullPolicy === 'Never' || !digestOf) {
    const why = digestOf ? 'it is never pulled, and a node may hold it by tag alone' : 'no registry is asked offline';
    noteHeldBack(trace, document, path, `not pinned, as ${why}`);
    trace.lacksDigests ||= pullPolicy !== 'Never';
    return undefined;
  }

  const { registry, repository, tag = 'latest' } = reference;
  const { policy, usePullSecrets, denies } = document.pinning;
  const pullSecrets = usePullSecrets && names.length > 0 ? { namespace, names } : undefined;
  const answer = digestOf({ registry, repository, tag, policy, pullSecrets }, document);
  if (!answer) return undefined;
  if ('failure' in answer) {
    const outcome = denies ? 'cannot be pinned to a digest' : 'is not pinned to a digest';
    const message = `image ${image} ${outcome}: ${answer.failure}`;
    trace.notices.push({ document: document.id, event: 'lookup-failed', message, denies });
    return undefined;
  }
  if (answer.unconfirmed !== undefined) {
    const message = `image ${image} is pinned to its last known digest: ${answer.unconfirmed}`;
    trace.notices.push({ document: document.id, event: 'stale-digest', message });
  }
  noteField(trace, document, ...path);
  return `${image}${reference.tag === undefined ? ':latest' : ''}@${answer.digest}`;
}
