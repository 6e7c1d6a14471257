import { getField } from '@kube-usher/admission-types';
import type { Container, PodSpec } from './pod-types.generated.ts';
import { entriesOf } from './pod.ts';
import { parseQuantity } from './quantity.ts';

export interface Total {
  /** In billionths. */
  readonly value: bigint;
  /** One of the quantities that went into it, whose notation it takes. */
  readonly like: string;
}

/** The most that a Pod's containers ask for at one time. Undefined when none of them names the resource. */
export function podTotal(spec: PodSpec, side: 'requests' | 'limits', resource: string): Total | undefined {
  const named: unknown[] = [];
  const amountOf = ({ resources }: Container): bigint => {
    const quantity = getField(resources?.[side], resource);
    if (quantity !== undefined) named.push(quantity);
    return parseQuantity(quantity) ?? 0n;
  };
  const regular = entriesOf(spec.containers).reduce((sum, container) => sum + amountOf(container), 0n);
  let [sidecars, peak] = [0n, 0n];
  for (const container of entriesOf(spec.initContainers)) {
    const running = sidecars + amountOf(container);
    if (container.restartPolicy === 'Always') sidecars = running;
    if (running > peak) peak = running;
  }
  const steady = regular + sidecars;
  return named.length === 0 ? undefined : { value: steady > peak ? steady : peak, like: String(named[0]) };
}
