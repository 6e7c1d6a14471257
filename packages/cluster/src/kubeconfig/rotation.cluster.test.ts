import { eventually, startControlPlane, temporaryFolder } from '@kube-usher/testing';
import { BasicConstraintsExtension, X509Certificate, X509CertificateGenerator } from '../certificates/x509.ts';
import { createPrivateKey, KeyObject, webcrypto } from 'node:crypto';
import { apiAt } from '../api.ts';
import { connect, createAuthority, NAMESPACES_PATH, watchCollection } from '../index.ts';
import { kubeconfigOf } from '../stand-in.fixture.ts';
import { endpointInPod } from './endpoint.ts';

const ACCOUNT = 'var/run/secrets/kubernetes.io/serviceaccount';
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

const folder = temporaryFolder();
let plane, clientAuthority;
beforeAll(async () => {
  clientAuthority = await createAuthority('clients', { lifetimeMs: 3_600_000 });
  plane = await startControlPlane({
    apiServerFlags: [`--client-ca-file=${folder.write('clients.crt', clientAuthority.cert)}`],
  });
  folder.write(`${ACCOUNT}/ca.crt`, plane.ca);
});
afterAll(async () => {
  await plane?.stop();
  folder.remove();
});

async function usernameOf(api) {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  return (await api.call('POST', '/apis/authentication.k8s.io/v1/selfsubjectreviews', { body })).status.userInfo
    .username;
}

function connectInPod() {
  const { hostname, port } = new URL(plane.url);
  const before = process.env;
  process.env = { ...before, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
  try {
    return apiAt(endpointInPod(folder.path));
  } finally {
    process.env = before;
  }
}

async function writeClientCertificate(username) {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const issuerKey = createPrivateKey(clientAuthority.key).export({ type: 'pkcs8', format: 'der' });
  const certificate = await X509CertificateGenerator.create({
    serialNumber: '01',
    subject: `CN=${username}`,
    issuer: new X509Certificate(clientAuthority.cert).subjectName,
    notBefore: new Date(Date.now() - 60_000),
    notAfter: new Date(Date.now() + 3_600_000),
    signingAlgorithm: ALGORITHM,
    publicKey: keys.publicKey,
    signingKey: await webcrypto.subtle.importKey('pkcs8', issuerKey, ALGORITHM, false, ['sign']),
    extensions: [new BasicConstraintsExtension(false)],
  });
  folder.write('client.crt', certificate.toString('pem'));
  folder.write('client.key', KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }));
}

test("a Pod's token is read again, and the last one serves while the file is empty", async () => {
  await plane.createNamespace('shop');
  folder.write(`${ACCOUNT}/token`, await plane.kubectl(['create', 'token', 'default', '-n', 'shop']));
  const api = connectInPod();
  expect(await usernameOf(api)).toBe('system:serviceaccount:shop:default');
  for (const token of [plane.token, '']) {
    folder.write(`${ACCOUNT}/token`, token);
    expect(await usernameOf(api)).toBe('admin');
  }
});

test('a client certificate is read again', async () => {
  const cluster = { server: plane.url, 'certificate-authority': `${ACCOUNT}/ca.crt` };
  const api = await connect(
    folder.write(
      'certificate',
      kubeconfigOf(cluster, { 'client-certificate': 'client.crt', 'client-key': 'client.key' }),
    ),
  );
  for (const username of ['first', 'second']) {
    await writeClientCertificate(username);
    expect(await usernameOf(api)).toBe(username);
  }
});

test('a kubeconfig that breaks, or that names another server, leaves the last good one in use', async () => {
  const cluster = { server: plane.url, 'certificate-authority': `${ACCOUNT}/ca.crt` };
  const api = await connect(folder.write('moving', kubeconfigOf(cluster, { token: plane.token })));
  for (const text of ['{', kubeconfigOf({ ...cluster, server: `${plane.url}/other` }, { token: 'other' })]) {
    folder.write('moving', text);
    expect(await usernameOf(api)).toBe('admin');
  }
});

test("open watches recover once the cluster's new CA is in its file, or in the kubeconfig", async () => {
  const embedding = (ca) =>
    kubeconfigOf({ server: plane.url, 'certificate-authority-data': btoa(ca) }, { token: plane.token });
  folder.write(`${ACCOUNT}/token`, plane.token);
  const watches = [connectInPod(), await connect(folder.write('embedding', embedding(plane.ca)))].map((api) => {
    const errors = [];
    return { errors, cache: watchCollection(api, NAMESPACES_PATH, { onError: ({ message }) => errors.push(message) }) };
  });
  try {
    await Promise.all(watches.map(({ cache }) => cache.listed));
    await plane.restartApiServer({ newAuthority: true });
    await plane.createNamespace('after');
    for (const { errors } of watches) {
      await eventually(() =>
        expect(errors.at(-1)).toMatch(new RegExp(`^GET ${plane.url}/api/v1/namespaces: .*certificate`)),
      );
    }
    folder.write(`${ACCOUNT}/ca.crt`, plane.ca);
    folder.write('embedding', embedding(plane.ca));
    for (const { cache } of watches)
      await eventually(() => expect([cache.isLive(), cache.get('after')?.kind]).toEqual([true, 'Namespace']));
  } finally {
    for (const { cache } of watches) cache.stop();
  }
});
