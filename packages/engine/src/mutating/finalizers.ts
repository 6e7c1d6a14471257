import { isEqual, type AdmissionRequest, type KubernetesObject } from '@kube-usher/admission-types';
import { isNamespace } from '@kube-usher/kubernetes';

/**
 * Whether `object` is being deleted, and differs from the request's old one in nothing but finalizers. The chart lets
 * such an update pass while the validator is down, and has the same test in CEL.
 */
export function changesOnlyFinalizers(
  { operation, oldObject }: AdmissionRequest,
  object: KubernetesObject | null | undefined,
): boolean {
  if (operation !== 'UPDATE' || !oldObject.metadata?.deletionTimestamp || !object) return false;
  return isEqual(withoutFinalizers(object), withoutFinalizers(oldObject));
}

/** The rest of the metadata is the API server's to write, and a Namespace's spec holds only more finalizers. */
function withoutFinalizers(object: KubernetesObject): object {
  const { labels, annotations, ownerReferences, generateName } = object.metadata ?? {};
  const metadata = [labels, annotations, ownerReferences, generateName].map((value) => value ?? null);
  return { ...object, ...(isNamespace(object) && { spec: null }), metadata };
}
