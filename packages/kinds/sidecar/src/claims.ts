// What a status lists is hidden from templates. Anyone can write a status, so a check of the Pod first tests the list.
import { getField } from '@kube-usher/admission-types';
import { STATUS_ANNOTATION } from '@kube-usher/engine';
import { isPlaceholder, type Pod } from '@kube-usher/kubernetes';
import { merge } from '@kube-usher/patch-builder';
import { entryPointer, nameAddition } from './additions.ts';
import { holds } from './holds.ts';
import { InjectionDenied } from './injection-denied.ts';
import { partialPod, type RenderedSidecar } from './render.ts';
import { withoutContainers, type SplitPod } from './split-pod.ts';
import { writeStatus } from './status.ts';

type Render = (sidecar: string) => RenderedSidecar | undefined;

/** The Pod with a status that lists only what its sidecars would add. It is the same Pod when that is so already. */
export function withoutFalseClaims(subject: SplitPod, render: Render): Pod {
  const { pod, statuses } = subject;
  const names = new Set(statuses.map(({ name }) => name));
  const additions = new Map([...names].map((name) => [name, additionsOf(name, subject, render)]));
  const tested = statuses.map((status) => ({
    ...status,
    added: status.added.filter((claim) => additions.get(status.name)?.has(claim)),
  }));
  if (tested.every(({ added }, at) => added.length === statuses[at]?.added.length)) return pod;
  const annotations = { ...pod.metadata?.annotations, [STATUS_ANNOTATION]: writeStatus(tested) };
  return { ...pod, metadata: { ...pod.metadata, annotations } };
}

function additionsOf(name: string, { own, found }: SplitPod, render: Render): ReadonlySet<string> | undefined {
  let sidecar: RenderedSidecar | undefined;
  try {
    sidecar = render(name);
  } catch (error) {
    if (!(error instanceof InjectionDenied)) throw error;
  }
  if (!sidecar) return undefined;

  const additions = new Set<string>();
  merge(withoutContainers(own, isPlaceholder), partialPod(sidecar), {
    onAdd: (path, value) => additions.add(nameAddition(path, value)),
  });
  // Otherwise an app could hide under the name of a sidecar's container.
  for (const { list, container } of sidecar.containers) {
    const image = getField(found.get(entryPointer(list, container.name)), 'image');
    if (holds(image, container.image, 'string', 'image')) continue;
    additions.delete(nameAddition(['spec', list, container.name], container));
  }
  return additions;
}
