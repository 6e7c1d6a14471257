import { startControlPlane } from '@kube-usher/testing';
import { withApiDefaults } from './index.ts';
import { canonicalQuantity } from './quantity-format.ts';
import { resourceOf } from './request.ts';

let api;
beforeAll(async () => (api = await startControlPlane()));
afterAll(() => api?.stop());

async function stored(object) {
  const path = `${object.apiVersion === 'v1' ? '/api' : '/apis'}/${object.apiVersion}/namespaces/default/${resourceOf(object).resource}`;
  const { status, body } = await api.request('POST', `${path}?dryRun=All`, object);
  expect([status, body.message]).toEqual([201, undefined]);
  return body;
}

const template = (restartPolicy) => ({
  metadata: { labels: { a: 'b' } },
  spec: { restartPolicy, containers: [{ name: 'a', image: 'a' }] },
});
const selected = { selector: { matchLabels: { a: 'b' } }, template: template() };

test.each([
  ['apps/v1', 'Deployment', selected],
  ['apps/v1', 'Deployment', { ...selected, strategy: { type: 'Recreate' }, replicas: 0 }],
  ['apps/v1', 'Deployment', { ...selected, strategy: { rollingUpdate: { maxSurge: 1 } }, replicas: null }],
  ['apps/v1', 'StatefulSet', selected],
  ['apps/v1', 'StatefulSet', { ...selected, updateStrategy: { type: 'OnDelete' } }],
  ['apps/v1', 'DaemonSet', selected],
  ['apps/v1', 'ReplicaSet', selected],
  ['v1', 'ReplicationController', { template: template() }],
  ['batch/v1', 'Job', { ...selected, manualSelector: true, template: template('Never') }],
  ['batch/v1', 'Job', { ...selected, manualSelector: true, parallelism: 2, template: template('Never') }],
  ['batch/v1', 'CronJob', { schedule: '@daily', jobTemplate: { metadata: {}, spec: { template: template('Never') } } }],
  ['v1', 'PersistentVolumeClaim', { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1.5Gi' } } }],
  ['v1', 'Service', { type: 'ExternalName', externalName: 'a.test', ports: [{ port: 80 }] }],
])('%s %s gets the defaults that the API server gives it (%#)', async (apiVersion, kind, spec) => {
  const object = { apiVersion, kind, metadata: { name: 'a' }, spec };
  const [ours, theirs] = [withApiDefaults(object), await stored(object)];
  expect([ours.metadata.labels, ours.spec]).toEqual([theirs.metadata.labels, theirs.spec]);
});

test('quantities are written as the API server writes them', async () => {
  const given = [
    0,
    0.5,
    1000,
    '1500m',
    '1000m',
    '0.25Ki',
    '1.5Gi',
    '1024Mi',
    '1000Ki',
    '1025Ki',
    '2e3',
    '12e2',
    '1e-3',
    '1.5G',
    '2000k',
  ];
  const volumes = given.map((sizeLimit, index) => ({ name: `v${index}`, emptyDir: { sizeLimit } }));
  const { spec } = await stored({
    apiVersion: 'v1',
    kind: 'ReplicationController',
    metadata: { name: 'a' },
    spec: { template: { ...template(), spec: { ...template().spec, volumes } } },
  });
  expect(given.map(canonicalQuantity)).toEqual(spec.template.spec.volumes.map(({ emptyDir }) => emptyDir.sizeLimit));
});
