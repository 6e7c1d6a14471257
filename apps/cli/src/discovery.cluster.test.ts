import { eventually, startControlPlane, temporaryFolder } from '@kube-usher/testing';
import { document, usher, yamlOf } from './usher.fixture.ts';

const folder = temporaryFolder();
let api;

beforeAll(async () => {
  api = await startControlPlane();
  const service = { namespace: 'default', name: 'absent' };
  await api.request('POST', '/apis/apiregistration.k8s.io/v1/apiservices', {
    metadata: { name: 'v1.zoo.test' },
    spec: { group: 'zoo.test', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1, service },
  });
  await eventually(async () => {
    expect((await api.request('GET', '/apis')).body.groups.map(({ name }) => name)).toContain('zoo.test');
  });
});
afterAll(async () => {
  await api?.stop();
  folder.remove();
});

test.each([
  ['zoo.test', 2, expect.stringMatching(/apis\/zoo\.test\/v1: 503/)],
  ['apps', 0, ''],
])('while zoo.test is down, an audit under a policy for %s exits with %i', async (group, code, err) => {
  const rules = [{ operations: ['CREATE'], apiGroups: [group], apiVersions: ['*'], resources: ['*'] }];
  folder.write('c.yaml', yamlOf(document('Policy', 'owner', { requiredLabels: ['owner'], match: { rules } })));
  expect(await usher(['audit', '-A', '-c', folder.path, '--kubeconfig', api.kubeconfig])).toMatchObject({ code, err });
});
