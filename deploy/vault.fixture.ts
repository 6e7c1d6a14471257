import { callHttps, freePort, temporaryFolder, writeCertificate } from '@kube-usher/testing';
import { randomUUID } from 'node:crypto';

/** Starts a real Vault that Pods reach over TLS, with its Kubernetes auth method set up for the cluster. */
export async function startVault(cluster) {
  const { network } = cluster;
  const folder = temporaryFolder({}, network.folder.path);
  const { ca, certFile, keyFile } = await writeCertificate(folder, [network.address]);
  const [port, devPort, token] = [await freePort(), await freePort(), randomUUID()];
  const listeners = ['127.0.0.1', network.address].map(
    (host) => `listener "tcp" {
      address = "${host}:${port}"
      tls_cert_file = "${certFile}"
      tls_key_file = "${keyFile}"
    }`,
  );
  const server = network.start('vault', [
    'server',
    '-dev',
    '-dev-no-store-token',
    `-dev-root-token-id=${token}`,
    `-dev-listen-address=127.0.0.1:${devPort}`,
    `-config=${folder.write('listeners.hcl', listeners.join('\n'))}`,
  ]);
  await network.expose(port);

  async function write(path, body) {
    const options = { method: 'POST', ca, headers: { 'x-vault-token': token } };
    const { status, text } = await callHttps(`https://127.0.0.1:${port}/v1/${path}`, options, JSON.stringify(body));
    if (status >= 300) throw new Error(`Vault answered ${status} for ${path}: ${text}`);
  }
  // The key-value engine is the last thing that the server sets up.
  await server.until(() => write('secret/data/ready', { data: {} }));

  // Vault reviews tokens with a service account of its own, as templates/README.md asks.
  const kubectl = (...args) => cluster.kubectl(['--namespace=default', 'create', ...args]);
  await kubectl('serviceaccount', 'vault');
  await kubectl('clusterrolebinding', 'vault', '--clusterrole=system:auth-delegator', '--serviceaccount=default:vault');
  await write('sys/auth/kubernetes', { type: 'kubernetes' });
  await write('auth/kubernetes/config', {
    kubernetes_host: cluster.url,
    kubernetes_ca_cert: cluster.ca,
    token_reviewer_jwt: (await kubectl('token', 'vault')).trim(),
    disable_local_ca_jwt: true,
  });
  return { address: `https://${network.address}:${port}`, ca, write, stop: () => server.stop() };
}
