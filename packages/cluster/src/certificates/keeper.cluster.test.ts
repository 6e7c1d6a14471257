// Replicas whose clocks are wrong, beside an API server whose clock is right.
import { jest } from '@jest/globals';
import { startControlPlane } from '@kube-usher/testing';
import { X509Certificate } from 'node:crypto';
import { connect } from '../index.ts';
import { CertificateKeeper } from './keeper.ts';
import { renew } from './renewal.ts';

const HOUR = 3_600_000;
const LIFETIME = 90 * HOUR;
const SECRETS = '/api/v1/namespaces/default/secrets';
const ENTRIES = [{ name: 'a', clientConfig: { url: 'https://127.0.0.1/validate' } }];
const trueTime = Date.now.bind(Date);

let plane, owner;
beforeAll(async () => {
  plane = await startControlPlane();
  owner = (await plane.request('GET', '/api/v1/namespaces/default')).body;
});
afterAll(() => plane?.stop());

/** A replica, as the function that makes one pass with its clock so many hours off. */
async function replicaOf(name) {
  const served = [];
  const onCertificate = ({ cert }) => served.push(cert);
  const keeper = new CertificateKeeper(await connect(plane.kubeconfig), {
    namespace: 'default',
    name,
    lifetimeMs: LIFETIME,
    onCertificate,
  });
  return async (hoursOff) => {
    const others = ['hrtime', 'nextTick', 'performance', 'queueMicrotask'];
    const timers = ['Immediate', 'Interval', 'Timeout'].flatMap((kind) => [`set${kind}`, `clear${kind}`]);
    jest.useFakeTimers({ now: trueTime() + hoursOff * HOUR, doNotFake: [...others, ...timers] });
    try {
      const renewal = await keeper.renew(owner, ENTRIES);
      const waitMs = keeper.published(renewal, false) - Date.now();
      return { ...renewal.credentials, served: served.at(-1), waitMs };
    } finally {
      jest.useRealTimers();
    }
  };
}

/** Writes a Secret in the stored format, as a replica with that clock would that goes by its own. */
async function store(name, hoursOff, trusted) {
  const now = new Date(trueTime() + hoursOff * HOUR);
  const { credentials } = await renew(undefined, { hosts: ['127.0.0.1'], lifetimeMs: LIFETIME, now, trusted });
  const stringData = { 'tls.crt': credentials.cert, 'tls.key': credentials.key, 'ca.crt': credentials.bundle };
  expect((await plane.request('POST', SECRETS, { metadata: { name }, stringData })).status).toBe(201);
  return credentials;
}

const hoursSinceValid = (cert) => (trueTime() - Date.parse(new X509Certificate(cert).validFrom)) / HOUR;

test.each([2, 1000, -1000])("a replica that is %i hours off issues by the API server's clock", async (hoursOff) => {
  const { served, waitMs } = await (await replicaOf(`first${hoursOff}`))(hoursOff);
  expect(hoursSinceValid(served)).toBeCloseTo(1, 1);
  expect(waitMs / HOUR).toBeCloseTo(1, 1);
});

test('one that is ahead neither renews early, nor drops an authority that others may still serve', async () => {
  const { authority } = await renew(undefined, { hosts: ['127.0.0.1'], lifetimeMs: LIFETIME });
  const stored = await store('ahead', 0, authority);
  const pass = await replicaOf('ahead');
  for (const hoursOff of [2, 1000]) expect(await pass(hoursOff)).toMatchObject(stored);
  expect(stored.bundle).toContain(authority);
});

test('one that is behind renews in time, and leaves a good certificate alone', async () => {
  const due = await store('behind', -61);
  const pass = await replicaOf('behind');
  const { cert, bundle } = await pass(-61);
  expect([cert === due.cert, bundle.includes(due.bundle)]).toEqual([false, true]);
  expect((await pass(-1000)).cert).toBe(cert);
});

test.each([0, 3])(
  'a stored certificate that is not yet valid is replaced at once, by a replica %i hours off',
  async (hoursOff) => {
    const early = await store(`early${hoursOff}`, 3);
    const { served, bundle } = await (await replicaOf(`early${hoursOff}`))(hoursOff);
    expect(hoursSinceValid(served)).toBeCloseTo(1, 1);
    expect(bundle).not.toContain(early.bundle);
  },
);
