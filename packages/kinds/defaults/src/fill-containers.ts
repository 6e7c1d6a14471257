import { getField, isObject } from '@kube-usher/admission-types';
import { checkBudget } from '@kube-usher/engine';
import { isPlaceholder, isWindowsPod, type Container, type Pod } from '@kube-usher/kubernetes';
import type { PathStep } from '@kube-usher/patch-builder';
import { namesCapability, type ContainerInPod } from './conflicts.ts';
import type { Defaults } from './document.ts';
import { fillGuarded } from './fill-object.ts';
import { LISTS, type ContainerAddition } from './set.ts';
import { noteField, noteHeldBack, type Trace } from './trace.ts';

/** A container while it is being filled. */
export interface Slot extends ContainerInPod {
  container: Container;
  readonly index: number;
  readonly path: readonly PathStep[];
}

const WORK_PER_CONTAINER = 25;

const DROP = ['securityContext', 'capabilities', 'drop'];

/** The Pod's containers, in the order in which they start. */
export function slotsOf(pod: Pod): Slot[] {
  const slots: Slot[] = [];
  for (const list of LISTS) {
    const containers = pod.spec?.[list];
    if (!Array.isArray(containers)) continue;
    containers.forEach((container, index) => {
      if (!isObject(container) || typeof container.name !== 'string') return;
      slots.push({ pod, container, list, index, path: ['spec', list, { key: container.name }] });
    });
  }
  return slots;
}

/** The Pod with the slots' containers. It is `pod` itself when none has changed. */
export function withSlots(pod: Pod, slots: readonly Slot[]): Pod {
  let { spec } = pod;
  for (const list of LISTS) {
    const own = spec?.[list];
    let containers: Container[] | undefined;
    for (const slot of slots) {
      if (slot.list === list && own && slot.container !== own[slot.index]) {
        (containers ??= [...own])[slot.index] = slot.container;
      }
    }
    if (containers) spec = { ...spec, [list]: containers };
  }
  return spec === pod.spec ? pod : { ...pod, spec };
}

export function isFor({ only }: ContainerAddition, { list, container }: Slot): boolean {
  return !only || (only.list === list && only.name === container.name);
}

/** Call it in each pass over the containers. It checks the review's budget once for every few of them. */
export function checkBudgetAt(index: number): void {
  if (index % 16 === 15) checkBudget(16 * WORK_PER_CONTAINER);
}

/** Fills all but requests and limits. */
export function fillContainer(slot: Slot, documents: readonly Defaults[], trace: Trace): void {
  checkBudgetAt(slot.index);
  if (isPlaceholder(slot.container)) {
    for (const document of documents) noteHeldBack(trace, document, slot.path, 'image: auto marks a placeholder');
    return;
  }
  for (const document of documents) {
    for (const addition of document.pod.containers) {
      if (isFor(addition, slot))
        slot.container = fillGuarded(slot.container, slot.path, addition, slot, document, trace);
    }
  }
  // Last, since `set` fills a list of capabilities only where there is none yet.
  for (const document of documents) {
    for (const capability of document.dropCapabilities) dropCapability(slot, capability, document, trace);
  }
}

function dropCapability(slot: Slot, capability: string, document: Defaults, trace: Trace): void {
  const context: unknown = slot.container.securityContext ?? {};
  const capabilities = getField(context, 'capabilities') ?? {};
  const drop = getField(capabilities, 'drop') ?? [];
  if (!isObject(context) || !isObject(capabilities) || !Array.isArray(drop) || drop.includes(capability)) return;

  // A runtime applies `drop` after `add`, so the default would take away what the user asked for.
  const isAdded = namesCapability(capabilities.add, capability) || namesCapability(capabilities.add, 'ALL');
  if (isAdded || isWindowsPod(slot.pod)) {
    const why = isAdded ? `the container adds ${capability}` : 'the Pod runs on Windows';
    noteHeldBack(trace, document, [...slot.path, ...DROP], why);
    return;
  }
  const dropped = { ...capabilities, drop: [...(drop as string[]), capability] };
  slot.container = { ...slot.container, securityContext: { ...context, capabilities: dropped } };
  noteField(trace, document, ...slot.path, ...DROP, drop.length);
}
