// What is for every container is copied into each, so a small Pod can ask for a result that could never be stored.
import { getField, isObject } from '@kube-usher/admission-types';
import type { Notice } from '@kube-usher/engine';
import { MAX_OBJECT_BYTES, sizeOf, type Pod } from '@kube-usher/kubernetes';
import { merge } from '@kube-usher/patch-builder';
import type { Defaults } from './document.ts';
import type { Slot } from './fill-containers.ts';
import { SIDES } from './resource-defaults.ts';

/** Measuring a whole Pod would slow every review, so less than this is added to one unmeasured. */
const SMALL_BYTES = 64 * 1024;

const sizes = new WeakMap<Defaults, number>();

/** The denial of a Pod that the documents would take past what the API server can store. It names the first that does. */
export function noticeOfOversize(pod: Pod, slots: readonly Slot[], documents: readonly Defaults[]): Notice | undefined {
  if (slots.length * documents.reduce((sum, one) => sum + sizeForEveryContainer(one), 0) < SMALL_BYTES)
    return undefined;
  const room = MAX_OBJECT_BYTES - sizeOf(pod);
  let all: object = {};
  for (const document of documents) {
    const before = all;
    all = partsForEveryContainer(document).reduce<object>((sum, part) => merge(sum, part), all);
    if (all === before || sizeOf(all) * slots.length <= room) continue;
    let added = 0;
    if (!slots.some(({ container }) => (added += absentSize(container, all)) > Math.max(room, 0))) continue;
    const message = `its defaults for ${slots.length} containers would take the Pod past the API server's limit of 3 MiB; give the Pod fewer containers`;
    return { document: document.id, event: 'too-large', message, denies: true };
  }
  return undefined;
}

function sizeForEveryContainer(document: Defaults): number {
  let size = sizes.get(document);
  if (size === undefined) sizes.set(document, (size = sizeOf(partsForEveryContainer(document))));
  return size;
}

function partsForEveryContainer({ pod, dropCapabilities: drop }: Defaults): object[] {
  const parts: object[] = drop.length > 0 ? [{ securityContext: { capabilities: { drop } } }] : [];
  for (const { fields, resources } of pod.containers.filter(({ only }) => !only)) {
    parts.push(fields);
    for (const [name, amounts] of resources) {
      parts.push(...SIDES.map((side) => ({ resources: { [side]: { [name]: amounts[side]?.text } } })));
    }
  }
  return parts;
}

/** The size of the fields of `addition` that `own` lacks. A list counts by as much as it is longer than the own one. */
function absentSize(own: unknown, addition: unknown): number {
  if (own == null) return sizeOf(addition);
  if (Array.isArray(addition)) return Math.max(0, sizeOf(addition) - sizeOf(own));
  if (!isObject(addition)) return 0;
  let size = 0;
  for (const key in addition) {
    const field = getField(own, key);
    size += absentSize(field, addition[key]) + (field == null ? key.length + 4 : 0);
  }
  return size;
}
