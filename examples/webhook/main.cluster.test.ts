import { eventually, startControlPlane } from '@kube-usher/testing';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { createPod, deploy } from './deploy.fixture.ts';

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const LOWERED = { options: [{ name: 'ndots', value: '2' }] };

let plane;
let webhook;
const dnsOf = async (pod, namespace = 'shop') => {
  const { status, body } = await createPod(plane, namespace, pod);
  if (status !== 201) throw new Error(body.message);
  return body.spec.dnsConfig;
};

beforeAll(async () => {
  plane = await startControlPlane();
  await plane.createNamespace('shop');
  const [manifests, main] = [beside('manifests.yaml'), beside('main.ts')];
  const args = ['--certificate-lifetime=30s', '--shutdown-delay=0s'];
  webhook = await deploy(plane, { name: 'ndots', manifests, main, args });
  await eventually(async () => expect(await dnsOf()).toEqual(LOWERED));
});
afterAll(async () => {
  await webhook?.stop();
  await plane?.stop();
});

test('the example is under 40 lines, and the guide shows all of it', () => {
  const source = readFileSync(beside('main.ts'), 'utf8');
  expect(source.split('\n').length).toBeLessThan(40);
  expect(readFileSync(beside('../../docs/own-webhook.md'), 'utf8')).toContain(source);
});

test("a Pod's other DNS settings stay", async () => {
  const dnsConfig = { searches: ['corp.example'], options: [{ name: 'edns0' }] };
  expect(await dnsOf({ spec: { dnsConfig } })).toEqual({
    searches: ['corp.example'],
    options: [{ name: 'edns0' }, ...LOWERED.options],
  });
});

test('a Pod that has chosen its ndots is left alone, and counted', async () => {
  const dnsConfig = { options: [{ name: 'ndots', value: '5' }] };
  expect(await dnsOf({ spec: { dnsConfig } })).toEqual(dnsConfig);
  expect(await webhook.read('/metrics')).toMatch(/reason="own-choice".* 1$/m);
});

test('a mirror Pod is left alone', async () => {
  const metadata = { annotations: { 'kubernetes.io/config.mirror': 'a' } };
  expect(await dnsOf({ metadata, spec: { nodeName: 'one' } })).toBeUndefined();
});

test('the certificate is renewed, and Pods are admitted throughout', async () => {
  const certificate = async () =>
    (await plane.request('GET', '/api/v1/namespaces/ndots/secrets/ndots-certificate')).body.data['tls.crt'];
  const first = await certificate();
  const seen = [];
  await eventually(async () => {
    seen.push(await dnsOf().catch(String));
    expect(await certificate()).not.toBe(first);
  });
  seen.push(await dnsOf());
  expect(seen).toEqual(seen.map(() => LOWERED));
});

test('applying the manifests again keeps what the webhook wrote', async () => {
  const entries = () =>
    plane.kubectl([
      'get',
      'mutatingwebhookconfiguration/ndots',
      '--output=jsonpath={.metadata.generation} {.webhooks}',
    ]);
  const before = await entries();
  await plane.kubectl(['apply', '--filename', beside('manifests.yaml')]);
  expect(await entries()).toBe(before);
  expect(await dnsOf()).toEqual(LOWERED);
});

test('it drains, and then fails closed for all but its own Pods', async () => {
  expect(await webhook.stop('SIGTERM')).toBe(0);
  await expect(dnsOf()).rejects.toThrow('failed calling webhook "ndots.example.com"');
  expect(await dnsOf({ spec: webhook.podSpec }, 'ndots')).toBeUndefined();
});
