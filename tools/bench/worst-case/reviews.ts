// Turns a shape into the largest reviews that the API server would send, and that a server would parse.
import { clone, parseReview, type JsonObject, type KubernetesObject } from '@kube-usher/admission-types';
import { MAX_OBJECT_BYTES, type Pod } from '@kube-usher/kubernetes';
import { reviewFor } from '@kube-usher/testing';
import type { App } from '../servers.ts';
import type { Shape } from './shapes.ts';

/** A Pod as its author wrote it, and as the injector left it. */
export interface Pods {
  readonly plain: Pod;
  readonly injected: Pod;
}

export interface Form {
  readonly name: string;
  readonly apps: readonly App[];
  readonly from: keyof Pods;
  readonly review: (pod: Pod) => object;
}

const create = (object: KubernetesObject): object => reviewFor(object, { namespace: 'shop' });

export const FORMS: readonly Form[] = [
  { name: 'Pod', apps: ['sidecar-injector', 'defaulter'], from: 'plain', review: create },
  { name: 'injected Pod', apps: ['sidecar-injector', 'defaulter', 'validator'], from: 'injected', review: create },
  {
    name: 'UPDATE',
    apps: ['defaulter', 'validator'],
    from: 'injected',
    review: (pod) =>
      reviewFor(
        { ...pod, metadata: { ...pod.metadata, finalizers: ['a.test/b'] } },
        { namespace: 'shop', operation: 'UPDATE', oldObject: pod },
      ),
  },
  {
    name: 'Deployment',
    apps: ['validator'],
    from: 'plain',
    review({ metadata, spec }) {
      const workload = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web', namespace: 'shop' } };
      return create(Object.assign(workload, { spec: { template: { metadata, spec } } }));
    },
  },
];

function grown(shape: Shape, base: Pod, count: number): Pod {
  const pod = clone(base);
  shape.grow(pod as JsonObject, count);
  return pod;
}

/** About the count at which the shape fills `bytes`. */
function countFor(shape: Shape, base: Pod, bytes: number): number {
  const sizeAt = (count: number): number => JSON.stringify(grown(shape, base, count)).length;
  const probe = sizeAt(2) - sizeAt(1) > 1000 ? 10 : 5000;
  const [once, twice] = [sizeAt(probe), sizeAt(2 * probe)];
  return twice === once ? 2 * probe : Math.max(1, Math.floor(probe + ((bytes - once) * probe) / (twice - once)));
}

/** Shrinks a review that is refused unparsed, since the one just inside the limits costs the most. */
export function largestReview(shape: Shape, form: Form, pods: Pods, limit = MAX_OBJECT_BYTES): string {
  const bytes = Math.min(limit, shape.bytes ?? limit);
  const base = pods[form.from];
  const most = bytes * (form.name === 'UPDATE' ? 2 : 1);
  for (let count = countFor(shape, base, bytes * 0.95); ; count = Math.floor(count * 0.75)) {
    const text = JSON.stringify(form.review(grown(shape, base, count)));
    if (count <= 1 || (text.length <= most && isParsed(text))) return text;
  }
}

function isParsed(text: string): boolean {
  try {
    return Boolean(parseReview(text));
  } catch {
    return false;
  }
}
