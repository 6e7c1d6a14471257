import type { ObjectMeta } from '@kube-usher/admission-types';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { createApiClient, type ApiAccess, type ApiClient } from './api-client.ts';
import { temporaryFolder, writeCertificate } from './files.ts';
import type { Network } from './node/network.ts';
import { freePort, startProcess, type RunningProcess } from './process.ts';

export interface ControlPlaneOptions {
  /** Also run kube-controller-manager, so that workloads yield Pods and quotas are counted. */
  readonly controllers?: boolean;
  readonly apiServerFlags?: readonly string[];
  /** Further names and addresses for the API server's certificate. */
  readonly hosts?: readonly string[];
  /** A network namespace to run in, as for `startCluster`. */
  readonly network?: Network;
}

export interface ControlPlane extends ApiClient, ApiAccess {
  /** Creates a namespace with the `default` service account that its Pods need. */
  createNamespace(name: string, metadata?: ObjectMeta): Promise<void>;
  /** Writes a kubeconfig for another token, such as one from `kubectl create token`, and returns its path. */
  kubeconfigFor(token: string): string;
  /**
   * Kills the API server and starts it again on the same port and data. With `newAuthority` its certificate is from
   * another CA, which `ca` and the kubeconfig files then give.
   */
  restartApiServer(options?: { readonly newAuthority?: boolean }): Promise<void>;
  stop(): Promise<void>;
}

/** Starts etcd and kube-apiserver from PATH, on loopback. Pods stay Pending: `startCluster` adds a node. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const { network, hosts } = options;
  const folder = temporaryFolder({}, network?.folder.path);
  const { ca, caFile, certFile, keyFile } = await writeCertificate(folder, hosts);
  const [port, etcdPort, peerPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const url = `https://127.0.0.1:${port}`;
  const etcdUrl = `http://127.0.0.1:${etcdPort}`;
  const peerUrl = `http://127.0.0.1:${peerPort}`;

  const kubeconfigFor = (token: string): string =>
    folder.write(`kubeconfig-${randomUUID()}`, kubeconfigText(url, caFile, token));
  const token = randomUUID();
  const access = { url, ca, token, kubeconfig: kubeconfigFor(token) };
  const client = createApiClient(access);
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const signingKey = folder.write('sa.key', privateKey.export({ type: 'pkcs1', format: 'pem' }));

  const processes: RunningProcess[] = [];
  const start = (command: string, args: readonly string[]): RunningProcess => {
    const started = network ? network.start(command, args) : startProcess(command, args);
    processes.push(started);
    return started;
  };
  const stop = async (): Promise<void> => {
    await Promise.all(processes.map((running) => running.stop()));
    folder.remove();
  };
  const expect = async (statuses: readonly number[], ...call: Parameters<ApiClient['request']>): Promise<void> => {
    const { status, body } = await client.request(...call);
    if (!statuses.includes(status)) throw new Error(`${call[0]} ${call[1]}: ${status} ${body.message ?? ''}`);
  };

  const startApiServer = async (): Promise<RunningProcess> => {
    const server = start('kube-apiserver', [
      `--etcd-servers=${etcdUrl}`,
      '--bind-address=127.0.0.1',
      `--secure-port=${port}`,
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      // Cluster IPs on loopback let a local process stand behind a Service.
      '--service-cluster-ip-range=127.96.0.0/16',
      `--tls-cert-file=${certFile}`,
      `--tls-private-key-file=${keyFile}`,
      `--token-auth-file=${folder.write('tokens.csv', `${token},admin,admin,system:masters\n`)}`,
      '--authorization-mode=RBAC',
      '--allow-privileged',
      '--service-account-issuer=https://kubernetes.default.svc',
      `--service-account-key-file=${signingKey}`,
      `--service-account-signing-key-file=${signingKey}`,
      ...(options.apiServerFlags ?? []),
    ]);
    await server.until(() => expect([200], 'GET', '/readyz'));
    // A controller in the API server makes these, and readiness does not wait for it.
    for (const name of ['default', 'kube-system', 'kube-public', 'kube-node-lease']) {
      await server.until(() => expect([200], 'GET', `/api/v1/namespaces/${name}`));
    }
    return server;
  };

  try {
    await network?.expose(port);
    start('etcd', [
      `--data-dir=${folder.path}/etcd`,
      '--unsafe-no-fsync',
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
    ]);
    let apiServer = await startApiServer();
    if (options.controllers) {
      await start('kube-controller-manager', [
        `--kubeconfig=${access.kubeconfig}`,
        '--secure-port=0',
        '--leader-elect=false',
        '--use-service-account-credentials',
        `--service-account-private-key-file=${signingKey}`,
        `--root-ca-file=${caFile}`,
        `--flex-volume-plugin-dir=${folder.path}/flex`,
      ]).until(() => expect([200], 'GET', '/api/v1/namespaces/default/serviceaccounts/default'));
    }
    return {
      ...access,
      get ca() {
        return access.ca;
      },
      ...client,
      kubeconfigFor,
      async createNamespace(name, metadata) {
        await expect([201], 'POST', '/api/v1/namespaces', { metadata: { ...metadata, name } });
        const account = { metadata: { name: 'default' } };
        await expect([201, 409], 'POST', `/api/v1/namespaces/${name}/serviceaccounts`, account);
      },
      async restartApiServer({ newAuthority } = {}) {
        await apiServer.stop();
        if (newAuthority) access.ca = (await writeCertificate(folder)).ca;
        apiServer = await startApiServer();
      },
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

function kubeconfigText(server: string, caFile: string, token: string): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'local',
    contexts: [{ name: 'local', context: { cluster: 'local', user: 'local' } }],
    clusters: [{ name: 'local', cluster: { server, 'certificate-authority': caFile } }],
    users: [{ name: 'local', user: { token } }],
  });
}
