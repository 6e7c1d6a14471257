import { getField, isObject } from '@kube-usher/admission-types';
import {
  isGuaranteed,
  isPlaceholder,
  isPodLevelResource,
  type Container,
  type LimitRangeItem,
  type Pod,
} from '@kube-usher/kubernetes';
import type { Defaults } from './document.ts';
import { checkBudgetAt, isFor, type Slot } from './fill-containers.ts';
import { breaksPodBounds, fitAmounts, type Share } from './fit-amounts.ts';
import { awaitingLimitRanger, boundsOf, type Bounds } from './limit-ranges.ts';
import { amountOf, isExact, isHugePages, SIDES, type Amount, type Amounts, type Side } from './resource-defaults.ts';
import { noteField, noteHeldBack, type Trace } from './trace.ts';

/** One side's default, from the first document that has one. */
interface Offer {
  readonly amount: Amount;
  readonly document: Defaults;
}

/** One container's part in one resource. */
interface Plan extends Share {
  readonly slot: Slot;
  readonly own: Amounts;
  readonly offers: { readonly [S in Side]?: Offer | undefined };
}

export function fillResources(
  pod: Pod,
  slots: readonly Slot[],
  documents: readonly Defaults[],
  limitRanges: readonly LimitRangeItem[],
  trace: Trace,
): void {
  const resources = resourcesOf(documents);
  if (resources.length === 0) return;
  const isAwaited = awaitingLimitRanger(pod, limitRanges);
  const awaited = new Set(slots.filter((slot) => isAwaited(slot.container)));
  const guaranteed = isGuaranteed(pod);

  for (const resource of resources) {
    const plans = slots.map((slot) => {
      checkBudgetAt(slot.index);
      const plan = planFor(slot, resource, documents);
      const offer = plan.offers.requests ?? plan.offers.limits;
      const why = offer && (awaited.has(slot) ? 'the LimitRange goes first' : whyLeftAlone(plan, resource, guaranteed));
      if (!why) return plan;
      noteHeldBack(trace, offer.document, [...slot.path, 'resources'], `no default for ${resource}, as ${why}`);
      return { ...plan, offers: {} };
    });
    for (const plan of fitPod(plans, resource, limitRanges, trace)) apply(plan, resource, trace);
  }
}

/** Huge pages come last, because they need a container to have cpu or memory. */
function resourcesOf(documents: readonly Defaults[]): string[] {
  const names: string[] = [];
  for (const { pod } of documents) {
    for (const { resources } of pod.containers) {
      for (const name of resources.keys()) if (!names.includes(name)) names.push(name);
    }
  }
  return names.some(isHugePages) ? names.sort((a, b) => Number(isHugePages(a)) - Number(isHugePages(b))) : names;
}

function planFor(slot: Slot, resource: string, documents: readonly Defaults[]): Plan {
  const { container, list } = slot;
  const own = {
    requests: amountOf(quantityIn(container, 'requests', resource)),
    limits: amountOf(quantityIn(container, 'limits', resource)),
  };
  const isOpen = !isPlaceholder(container) && !(isExact(resource) && (own.requests ?? own.limits));
  const offers = {
    requests: isOpen && !own.requests ? offerFor(slot, resource, 'requests', documents) : undefined,
    limits: isOpen && !own.limits ? offerFor(slot, resource, 'limits', documents) : undefined,
  };
  const runsAlone = list === 'initContainers' && container.restartPolicy !== 'Always';
  return { slot, own, offers, amounts: own, runsAlone };
}

function quantityIn(container: Container, side: Side, resource: string): unknown {
  return getField(container.resources?.[side], resource);
}

function offerFor(slot: Slot, resource: string, side: Side, documents: readonly Defaults[]): Offer | undefined {
  for (const document of documents) {
    for (const addition of document.pod.containers) {
      const amount = addition.resources.get(resource)?.[side];
      if (amount && isFor(addition, slot)) return { amount, document };
    }
  }
  return undefined;
}

function whyLeftAlone(
  { slot: { pod, container }, own }: Plan,
  resource: string,
  guaranteed: boolean,
): string | undefined {
  if (isPodLevelResource(pod, resource)) return "the Pod's own spec.resources names it";
  if (own.limits && guaranteed) return 'the Pod is Guaranteed, and its requests are its limits';
  const has = (name: string): boolean => SIDES.some((side) => quantityIn(container, side, name) != null);
  return isHugePages(resource) && !has('cpu') && !has('memory') ? 'huge pages need cpu or memory' : undefined;
}

/** Where the whole Pod would break its LimitRange, the limits are given up, and then the requests too. */
function fitPod(plans: readonly Plan[], resource: string, items: readonly LimitRangeItem[], trace: Trace): Plan[] {
  const bounds = boundsOf(items, 'Container', resource);
  const podBounds = boundsOf(items, 'Pod', resource);
  const whole = plans.map((plan) => fit(plan, plan.offers, resource, bounds));
  if (!breaksPodBounds(whole, podBounds)) return whole;

  const offer = plans.map(({ offers }) => offers.limits ?? offers.requests).find(Boolean);
  if (!offer) return [];
  const requests = plans.map((plan) => fit(plan, { requests: plan.offers.requests }, resource, bounds));
  const keepsRequests = !isExact(resource) && !breaksPodBounds(requests, podBounds);
  if (keepsRequests) {
    // With its requests in place a ratio can give smaller limits, as a second pass would find.
    const smaller = plans.map((plan, at) =>
      fit({ ...plan, own: requests[at]?.amounts ?? {} }, plan.offers, resource, bounds),
    );
    if (!breaksPodBounds(smaller, podBounds)) return smaller;
  }
  const message = `${resource} gets no default${keepsRequests ? ' limit' : ''}, as the Pod would break its LimitRange`;
  trace.notices.push({ document: offer.document.id, event: 'over-limit-range', message });
  return keepsRequests ? requests : [];
}

function fit(plan: Plan, offers: Plan['offers'], resource: string, bounds: Bounds): Plan {
  checkBudgetAt(plan.slot.index);
  const { requests, limits } = offers;
  const limitWins = limits && requests && limits.document.name < requests.document.name;
  const wanted = { requests: requests?.amount, limits: limits?.amount, limitWins };
  return { ...plan, offers, amounts: fitAmounts(resource, plan.own, wanted, bounds) };
}

function apply({ slot, offers, amounts }: Plan, resource: string, trace: Trace): void {
  checkBudgetAt(slot.index);
  for (const side of SIDES) {
    const offer = offers[side];
    const text = amounts[side]?.text;
    const resources: unknown = slot.container.resources ?? {};
    const own = getField(resources, side) ?? {};
    // What is there and is no quantity, or no map, stays for the API server to refuse.
    if (!offer || text === undefined || !isObject(resources) || !isObject(own) || getField(own, resource) != null)
      continue;
    const filled = { ...own };
    filled[resource] = text;
    const both = side === 'requests' ? { ...resources, requests: filled } : { ...resources, limits: filled };
    slot.container = { ...slot.container, resources: both as Container['resources'] };
    noteField(trace, offer.document, ...slot.path, 'resources', side, resource);
  }
}
