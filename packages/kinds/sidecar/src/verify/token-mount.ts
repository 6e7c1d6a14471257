import { entriesOf, type Pod, type VolumeMount, type VolumeProjection } from '@kube-usher/kubernetes';

/** The second is OpenShift's. */
const AUTHORITIES: readonly unknown[] = ['kube-root-ca.crt', 'openshift-service-ca.crt'];

/** Whether a mount at the token's path is the ServiceAccount plugin's own. A Pod's author can put any volume at that path. */
export function isRealTokenMount(mount: VolumeMount, pod: Pod): boolean {
  if (mount.subPath || mount.subPathExpr || mount.mountPropagation) return false;
  const volumes = entriesOf(pod.spec?.volumes).filter(({ name }) => name === mount.name);
  return (
    volumes.length > 0 &&
    volumes.every(({ projected }) => projected && entriesOf(projected.sources).every(isTokenSource))
  );
}

function isTokenSource({ serviceAccountToken, configMap, downwardAPI }: VolumeProjection): boolean {
  if (configMap) return AUTHORITIES.includes(configMap.name);
  if (!downwardAPI) return serviceAccountToken !== undefined;
  return entriesOf(downwardAPI.items).every(({ fieldRef }) => fieldRef?.fieldPath === 'metadata.namespace');
}
