import { eventually, startControlPlane, webhookConfiguration } from '@kube-usher/testing';
import { announceReplica, connect, replicaStatesIn } from './index.ts';

const PATH = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/hook';

let plane;
beforeAll(async () => {
  plane = await startControlPlane();
  const configuration = webhookConfiguration('hook', { url: 'https://127.0.0.1:1/validate', ca: '' }, { rules: [] });
  const annotations = { 'replica.kube-usher.dev/killed': 'stale', 'example.com/owner': 'someone' };
  await plane.apply({ ...configuration, metadata: { name: 'hook', annotations } });
});
afterAll(() => plane?.stop());

const stored = async () => (await plane.request('GET', PATH)).body;
const fingerprints = async () =>
  replicaStatesIn(await stored())
    .map(({ fingerprint }) => fingerprint)
    .sort();

test('a replica that starts clears out the dead, the living come back, and one that drains leaves', async () => {
  const api = await connect(plane.kubeconfig);
  const errors = [];
  const start = (fingerprint) =>
    announceReplica({
      api,
      type: 'validating',
      name: 'hook',
      state: () => ({ fingerprint, isReloadFailing: false }),
      onError: (error) => errors.push(error),
    });

  const old = start('old');
  await eventually(async () => expect(await fingerprints()).toEqual(['old']));
  const next = start('next');
  await eventually(async () => expect(await fingerprints()).toEqual(['next']));
  old.refresh();
  await eventually(async () => expect(await fingerprints()).toEqual(['next', 'old']));

  await old.withdraw();
  expect(await fingerprints()).toEqual(['next']);
  await next.withdraw();
  expect([(await stored()).metadata.annotations, errors]).toMatchObject([{ 'example.com/owner': 'someone' }, []]);
  expect(await fingerprints()).toEqual([]);
});
