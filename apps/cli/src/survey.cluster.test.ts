import { eventually, startControlPlane, temporaryFolder } from '@kube-usher/testing';
import { readFileSync } from 'node:fs';
import { document, startApps, untilCalled, usher, yamlOf } from './usher.fixture.ts';
import { barePod, workload } from './workloads.fixture.ts';

const sidecar = (name, tag, fields) =>
  document('Sidecar', name, {
    default: true,
    template: `spec: {containers: [{name: ${name}, image: "reg.test/${name}:${tag}"}]}`,
    ...fields,
  });
const COMMON = [
  document('Defaults', 'tier', { labels: { tier: 'a' } }),
  document('Policy', 'registry', { images: { allowedRegistries: ['reg.test'] } }),
];
const rules = (group, resource) => ({
  rules: [{ operations: ['CREATE'], apiGroups: [group], apiVersions: ['*'], resources: [resource] }],
});
const except = (name, namespace, fields) =>
  document('Exception', name, { policy: 'owner', namespaces: [namespace], reason: 'Moving.', ...fields });

const folder = temporaryFolder({
  'live/c.yaml': yamlOf(COMMON, sidecar('proxy', 1), sidecar('old', 1)),
  'next/c.yaml': yamlOf(COMMON, sidecar('proxy', 2), sidecar('logs', 1)),
  'canary/c.yaml': yamlOf(
    COMMON,
    sidecar('old', 1),
    sidecar('proxy', 1, { canary: { namespaces: ['shop'], template: sidecar('proxy', 2).spec.template } }),
  ),
  'strict/c.yaml': yamlOf(
    document('Policy', 'owner', { requiredLabels: ['owner'] }),
    document('Policy', 'mice', { action: 'Warn', match: rules('zoo.test', 'mice'), requiredLabels: ['owner'] }),
    except('used', 'bulk'),
    except('unused', 'nowhere'),
    except('expired', 'shop', { expires: '2020-01-01' }),
  ),
});
let api;
let servers = [];
const run = (command, config, ...flags) =>
  usher([command, '-c', `${folder.path}/${config}`, ...flags], { env: { KUBECONFIG: api.kubeconfig } });

beforeAll(async () => {
  api = await startControlPlane({ controllers: true });
  await api.createNamespace('shop', { labels: { 'sidecar-injection': 'enabled' } });
  await api.createNamespace('bulk');
  // More than one page.
  for (let index = 0; index < 520; index += 20) {
    await Promise.all(
      Array.from({ length: 20 }, (_, at) =>
        api.request('POST', '/api/v1/namespaces/bulk/pods', barePod(`p${index + at}`, {}, 'bulk')),
      ),
    );
  }
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
  await api.apply({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'mice.zoo.test' },
    spec: { group: 'zoo.test', scope: 'Cluster', names: { kind: 'Mouse', plural: 'mice' }, versions },
  });
  servers = await startApps(api, `${folder.path}/live`);
  await untilCalled(api, servers, 'shop');
  const web = workload('web', undefined, {}, 'shop');
  await api.apply({ ...web, spec: { ...web.spec, replicas: 3 } });
  await eventually(() => api.apply({ apiVersion: 'zoo.test/v1', kind: 'Mouse', metadata: { name: 'jerry' } }));
  await eventually(async () =>
    expect((await api.request('GET', '/api/v1/namespaces/shop/pods')).body.items).toHaveLength(3),
  );
}, 240_000);

afterAll(async () => {
  await Promise.all([api, ...servers].map((running) => running?.stop()));
  folder.remove();
});

test('status is clean under the configuration that is in force', async () => {
  const { code, out, err } = await run('status', 'live', '-A');
  expect([code, err]).toEqual([0, '']);
  expect(out.match(/ ok +20\d\d-.* answers the API server/g)).toHaveLength(3);
  expect(out).toContain('523 Pods in all namespaces: 0 to restart');
});

test('status, audit and explain say when the servers run another configuration', async () => {
  const { code, out } = await run('status', 'next', '-n', 'bulk');
  expect([
    code,
    out.match(/^(?:sidecar-injector|defaulter|validator) +\w+/gm).map((row) => row.split(/ +/)[1]),
  ]).toEqual([1, ['differs', 'ok', 'ok']]);
  expect(out).toContain('deploy this folder to sidecar-injector before you restart anything');
  const OTHER = 'it runs another configuration than this folder';
  expect((await run('audit', 'strict', '-n', 'shop')).out).toContain('which is not what the validator runs');
  expect((await run('audit', 'strict', '-n', 'shop', '-o', 'json')).json().notes).toContain(`validator: ${OTHER}`);
  expect((await run('audit', 'next', '-n', 'shop')).err).not.toContain(OTHER);
  expect((await run('explain', 'next', '-n', 'shop', 'deploy/web')).err).toContain(`sidecar-injector: ${OTHER}`);
});

test('status reports a reload that is failing, for as long as it is', async () => {
  const healthOf = async () => (await run('status', 'same', '-n', 'shop', '-o', 'json')).json().webhooks;
  folder.write('same/c.yaml', readFileSync(`${folder.path}/live/c.yaml`, 'utf8'));
  folder.write('live/broken.yaml', yamlOf(document('Policy', 'broken', {})));
  try {
    const failing = { healthy: false, matchesFolder: true, detail: expect.stringContaining('its reload is failing') };
    await eventually(async () =>
      expect(await healthOf()).toMatchObject([{ healthy: true }, { healthy: true }, failing]),
    );
  } finally {
    folder.write('live/broken.yaml', '# Nothing here.\n');
  }
  await eventually(async () => expect(await healthOf()).toMatchObject(Array(3).fill({ healthy: true })));
});

test('status finds missing, out-of-date and unwanted sidecars, by workload', async () => {
  const { code, json } = await run('status', 'next', '-n', 'shop', '-o', 'json');
  expect([code, json().stale]).toMatchObject([
    1,
    [
      {
        workload: 'Deployment/web',
        pods: 3,
        sidecars: { old: 'unwanted', proxy: 'out-of-date', logs: 'missing' },
        restart: 'kubectl -n shop rollout restart deployment/web',
      },
    ],
  ]);
});

test('status shows the split of a canary, whose Pods are current once it is promoted', async () => {
  const splitOf = async (config) =>
    (await run('status', config, '-n', 'shop', '-o', 'json')).json().sidecars.find((row) => row.sidecar === 'proxy');
  expect(await splitOf('canary')).toMatchObject({ stable: 3, canary: 0, current: 0, 'out-of-date': 3 });

  // The running injector has no canary, so this Pod gets it from usher while the injector looks away.
  const input = yamlOf(barePod('bird', {}, 'shop'));
  const { out } = await usher(
    ['admit', '-c', `${folder.path}/canary`, '-f', '-', '-o', 'json', '--kubeconfig', api.kubeconfig],
    { input },
  );
  const [{ object }] = JSON.parse(out);
  object.metadata.labels['kube-usher.dev/inject'] = 'false';
  await api.apply(object);
  await api.kubectl(['label', '-n', 'shop', 'pod/bird', 'kube-usher.dev/inject-']);
  expect(await splitOf('canary')).toMatchObject({ stable: 3, canary: 1, current: 1 });
  expect(await splitOf('next')).toMatchObject({ current: 1, 'out-of-date': 3 });
  await api.kubectl(['delete', '-n', 'shop', 'pod/bird']);
});

test('someone who may read one namespace gets an answer, with notes on what it leaves out', async () => {
  await api.kubectl([
    'create',
    'rolebinding',
    'view',
    '-n',
    'shop',
    '--clusterrole=view',
    '--serviceaccount=shop:default',
  ]);
  const kubeconfig = api.kubeconfigFor((await api.kubectl(['create', 'token', '-n', 'shop', 'default'])).trim());
  const result = await eventually(async () => {
    const one = await run('status', 'live', '-n', 'shop', '--kubeconfig', kubeconfig);
    expect(one.code).toBe(0);
    return one;
  });
  expect(result.err).toContain('note: you may not read webhook configurations');
  expect(result.out).toMatch(/^validator +unknown +- +you may not read webhook configurations$/m);
  expect(await run('audit', 'live', '-A', '--kubeconfig', kubeconfig)).toMatchObject({
    code: 2,
    err: expect.stringContaining('forbidden'),
  });
});

test('status finds workloads whose next Pod would be refused', async () => {
  const { refused } = (await run('status', 'strict', '-A', '-o', 'json')).json();
  expect(refused).toMatchObject([{ namespace: 'shop', workload: 'Deployment/web', violations: [{ policy: 'owner' }] }]);
});

test('status does not pass over a Pod that the injector would refuse, though no workload stands for it', async () => {
  const parameters = { tenant: { required: true } };
  folder.write('needy/c.yaml', yamlOf(COMMON, sidecar('proxy', 1, { parameters })));
  await api.createNamespace('lone');
  await api.apply(barePod('lone', {}, 'lone'));
  await api.kubectl(['label', 'namespace', 'lone', 'sidecar-injection=enabled']);
  const { code, json } = await run('status', 'needy', '-n', 'lone', '-o', 'json');
  await api.kubectl(['delete', '-n', 'lone', 'pod/lone']);
  expect([code, json().notes]).toEqual([
    1,
    expect.arrayContaining([expect.stringMatching(/would refuse the Pods of Pod\/lone .* needs the annotation/)]),
  ]);
});

test('audit says how many objects no policy applies to', async () => {
  await api.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'own', namespace: 'kube-system' } });
  const pod = barePod('system', {}, 'kube-system');
  await api.apply({ ...pod, spec: { ...pod.spec, serviceAccountName: 'own' } });
  const { out } = await run('audit', 'strict', '-n', 'kube-system');
  await api.kubectl(['delete', '-n', 'kube-system', 'pod/system']);
  expect(out).toContain('1 object: 0 in violation, 1 exempt');
});

test('audit finds violations in any kind, and idle exceptions', async () => {
  const { code, json } = await run('audit', 'strict', '-A', '-o', 'json');
  expect(code).toBe(1);
  expect(json().violations.map(({ kind, namespace, action }) => [kind, namespace, action])).toEqual([
    ...Array(3).fill(['Pod', 'shop', 'Deny']),
    ['Mouse', undefined, 'Warn'],
  ]);
  expect(json().exceptions.map(({ name, state }) => [name, state])).toEqual([
    ['expired', 'expired'],
    ['unused', 'unused'],
  ]);
  const { out } = await run('audit', 'strict', '-n', 'shop');
  expect(out).toMatch(/^shop +Pod\/web-\S+ \+2 +owner +requiredLabels +Deny /m);
  expect(out).not.toMatch(/^unused/m);
  expect((await run('audit', 'live', '-A')).code).toBe(0);
});

test('explain reads an object by the names that kubectl takes, and says what a running Pod lacks', async () => {
  expect((await run('explain', 'live', '-n', 'shop', 'deploy/web')).out).toContain(
    'sets      spec.initContainers[proxy]',
  );
  const [{ metadata }] = (await api.request('GET', '/api/v1/namespaces/shop/pods')).body.items;
  expect((await run('explain', 'next', '-n', 'shop', 'pod', metadata.name)).out).toContain(
    'this Pod lacks logs, and a new one would get it',
  );
  expect(await run('explain', 'live', 'pod/none')).toMatchObject({
    code: 2,
    err: 'error: there is no Pod none in namespace default\n',
  });
});

test("diff compares the cluster's workloads, and admit takes its namespaces", async () => {
  const env = { KUBECONFIG: api.kubeconfig };
  const { out } = await usher(['diff', '--from', `${folder.path}/live`, '--to', `${folder.path}/next`, '-A'], { env });
  expect(out).toMatch(
    /^Deployment\/web in namespace shop\n[^]*\+ +image: reg.test\/proxy:2[^]*521 objects: 1 affected/,
  );
  const input = yamlOf(barePod('a', {}, 'shop'));
  expect((await usher(['admit', '-c', `${folder.path}/live`, '-f', '-', '--cluster'], { env, input })).out).toContain(
    'reg.test/proxy:1',
  );
});

test('what kubectl prints of running Pods is admitted unchanged', async () => {
  const input = await api.kubectl(['get', '-n', 'shop', 'pods', '-o', 'yaml', '--show-managed-fields']);
  const result = await usher(['admit', '-c', `${folder.path}/live`, '-f', '-', '--kubeconfig', api.kubeconfig], {
    input,
  });
  expect(result).toMatchObject({ code: 0, err: '', out: '3 objects: 0 changed, 0 denied\n' });
});

test("with a cluster, a custom resource in a file has the cluster's plural and scope", async () => {
  const file = folder.write(
    'mouse.yaml',
    yamlOf({ apiVersion: 'zoo.test/v1', kind: 'Mouse', metadata: { name: 'a' } }),
  );
  const { err, json } = await run('admit', 'strict', '-f', file, '--cluster', '-n', 'none', '-o', 'json');
  expect([err, json()[0].warnings]).toEqual(['', [expect.stringContaining('owner')]]);
});

test('KUBECONFIG lists files, and a context brings its namespace', async () => {
  const contexts = [{ name: 'shop', context: { cluster: 'local', user: 'local', namespace: 'shop' } }];
  const extra = folder.write(
    'extra',
    JSON.stringify({ ...JSON.parse(readFileSync(api.kubeconfig, 'utf8')), contexts }),
  );
  const status = (context) =>
    usher(['status', '-c', `${folder.path}/next`, '--context', context], {
      env: { KUBECONFIG: `/none:${api.kubeconfig}:${extra}` },
    });
  expect((await status('shop')).out).toContain('kubectl --context=shop -n shop rollout restart');
  expect(await status('shoe')).toMatchObject({ code: 2, err: expect.stringContaining('one of: local, shop') });
  expect(await run('status', 'live', '-n', 'none')).toMatchObject({
    code: 2,
    err: 'error: the cluster has no namespace none\n',
  });
});

test('status reports a webhook that is down', async () => {
  await servers[2].stop();
  const { code, json } = await run('status', 'live', '-n', 'shop', '-o', 'json');
  expect([code, json().webhooks.map(({ healthy }) => healthy)]).toEqual([1, [true, true, false]]);
  expect(json().webhooks[2].detail).toContain('connection refused');
});
