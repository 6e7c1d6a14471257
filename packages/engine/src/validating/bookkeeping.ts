import type { KubernetesObject } from '@kube-usher/admission-types';

/** What the API server and controllers change on their own, and what must change for an object to go away. */
const BOOKKEEPING = ['finalizers', 'ownerReferences', 'managedFields', 'resourceVersion', 'generation'];

export function withoutBookkeeping(object: KubernetesObject | null | undefined): object {
  const metadata = Object.entries(object?.metadata ?? {}).filter(([field]) => !BOOKKEEPING.includes(field));
  return { ...object, metadata: Object.fromEntries(metadata) };
}
