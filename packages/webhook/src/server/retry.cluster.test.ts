import { allow, toJson } from '@kube-usher/admission-types';
import { eventually, reviewFor, startControlPlane, webhookConfiguration } from '@kube-usher/testing';
import { pod, serve } from './server.fixture.ts';

let api;
let server;
let finish;
beforeAll(async () => {
  const handle = ({ name }) =>
    name === 'slow' ? new Promise((resolve) => (finish = resolve)) : allow({ warnings: ['judged'] });
  const capacity = { transferBytes: 1024 * 1024, waitingBytes: 1024 * 1024 };
  [api, server] = await Promise.all([startControlPlane(), serve(handle, { type: 'validating', capacity })]);
  await api.createNamespace('shop');
  const url = `https://127.0.0.1:${server.port}/review`;
  await api.apply(webhookConfiguration('retry', { url, ca: server.ca }, { timeoutSeconds: 30 }));
  await eventually(async () => {
    await create(0);
    expect(await server.metrics.render()).not.toContain('duration_seconds_count 0');
  });
});
afterAll(() => Promise.all([api?.stop(), server?.stop()]));

const create = (bytes) =>
  api.request('POST', '/api/v1/namespaces/shop/pods?dryRun=All', {
    metadata: { name: 'web' },
    spec: { containers: [{ name: 'app', image: 'app:1', args: ['a'.repeat(bytes)] }] },
  });

test('the API server sends a review again that found no memory to wait in', async () => {
  const slow = server.post(
    toJson(reviewFor({ ...pod, padding: 'a'.repeat(400_000) }, { name: 'slow' })),
    '/review?timeout=30s',
  );
  await eventually(() => expect(finish).toBeDefined());
  const created = create(200_000);
  await eventually(async () => expect(await server.metrics.render()).toContain('cause="overloaded"'));
  finish(allow());
  expect([(await slow).status, (await created).status]).toEqual([200, 201]);
});

test('a crowd of reviews that do not fit together is all judged', async () => {
  const created = await Promise.all(Array.from({ length: 6 }, () => create(1_000_000)));
  expect(created.map(({ status }) => status)).toEqual(Array(6).fill(201));
});
