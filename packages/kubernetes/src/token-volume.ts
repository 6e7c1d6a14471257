// What the ServiceAccount admission plugin adds to a Pod.
import { getField, isEqual, type KubernetesObject } from '@kube-usher/admission-types';
import type { Volume, VolumeMount, VolumeProjection } from './pod-types.generated.ts';
import { TOKEN_PATH } from './pod.ts';

/** The plugin draws the rest of the name at random. If the Pod has a volume with this prefix, it mounts that one. */
export const TOKEN_VOLUME_PREFIX = 'kube-api-access-';

const SOURCES: VolumeProjection[] = [
  { serviceAccountToken: { expirationSeconds: 3607, path: 'token' } },
  { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
  { downwardAPI: { items: [{ path: 'namespace', fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.namespace' } }] } },
];

/** Only on OpenShift does a controller keep this ConfigMap. Anywhere else a tenant can write it. */
const OPENSHIFT_SOURCE: VolumeProjection = {
  configMap: { name: 'openshift-service-ca.crt', items: [{ key: 'service-ca.crt', path: 'service-ca.crt' }] },
};

/** OpenShift gives every namespace this annotation. */
const OPENSHIFT_ANNOTATION = 'openshift.io/sa.scc.uid-range';

export function tokenMountFor(name: string): VolumeMount {
  return { name, readOnly: true, mountPath: TOKEN_PATH };
}

export function tokenVolumeFor(name: string, sources = SOURCES): Volume {
  return { name, projected: { defaultMode: 0o644, sources } };
}

/** Whether the volume is just what the plugin adds to a Pod in this namespace. */
export function isTokenVolume(volume: Volume, namespace: KubernetesObject | undefined): boolean {
  if (isEqual(volume, tokenVolumeFor(volume.name))) return true;
  const isOpenShift = getField(namespace?.metadata?.annotations, OPENSHIFT_ANNOTATION) !== undefined;
  return isOpenShift && isEqual(volume, tokenVolumeFor(volume.name, [...SOURCES, OPENSHIFT_SOURCE]));
}
