// Stands in for the kubelet: applies a webhook's manifests, and runs its container as a process on the Service's address.
import { freePort, startProcess } from '@kube-usher/testing';

export async function deploy(plane, { name, manifests, main, args = [] }) {
  await plane.kubectl(['apply', '--warnings-as-errors', '--filename', manifests]);
  const get = async (path) => (await plane.request('GET', path)).body;
  const core = `/api/v1/namespaces/${name}`;
  const { clusterIP } = (await get(`${core}/services/${name}`)).spec;
  const { spec } = (await get(`/apis/apps/v1/namespaces/${name}/deployments/${name}`)).spec.template;
  const token = await plane.request('POST', `${core}/serviceaccounts/${spec.serviceAccountName}/token`, {});

  const opsPort = await freePort();
  const program = startProcess(process.execPath, [
    main,
    ...spec.containers[0].args,
    `--kubeconfig=${plane.kubeconfigFor(token.body.status.token)}`,
    ...[`--host=${clusterIP}`, `--ops-port=${opsPort}`, ...args],
  ]);
  const read = async (path) => (await fetch(`http://${clusterIP}:${opsPort}${path}`)).text();
  await program.until(async () => expect(await read('/readyz')).toBe('ok\n'));
  await addReadyEndpoint(plane, name, name);
  return { ...program, read, podSpec: spec };
}

/** A replica waits for this before it writes its first rules. The API server calls the Service's address, and not this one. */
export const addReadyEndpoint = (plane, namespace, service) =>
  plane.request('POST', `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`, {
    metadata: { generateName: `${service}-`, labels: { 'kubernetes.io/service-name': service } },
    addressType: 'IPv4',
    endpoints: [{ addresses: ['192.0.2.1'], conditions: { ready: true } }],
  });

export const createPod = (plane, namespace, { metadata, spec } = {}) =>
  plane.request('POST', `/api/v1/namespaces/${namespace}/pods?dryRun=All`, {
    metadata: { name: 'web', ...metadata },
    spec: { containers: [{ name: 'app', image: 'registry.example/shop/app:1' }], ...spec },
  });
