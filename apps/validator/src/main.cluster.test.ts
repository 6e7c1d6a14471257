import { eventually, startControlPlane, temporaryFolder } from '@kube-usher/testing';
import { readFileSync } from 'node:fs';
import { document, startValidator, yamlOf } from './validator.fixture.ts';

const rule = (group, version, resource, ...operations) => ({
  operations,
  apiGroups: [group],
  apiVersions: [version],
  resources: [resource],
});
const policy = (name, spec) => document('Policy', name, spec);
const APP = { name: 'app', image: 'app:1' };
const PRIVILEGED = { ...APP, securityContext: { privileged: true } };

const DOCUMENTS = [
  policy('baseline', { podSecurity: { level: 'baseline' } }),
  policy('small', {
    validations: [
      {
        expression:
          "object.spec.containers.all(c, quantity(c.resources.?requests.?cpu.orValue('0')).isLessThan(quantity('4')))",
        message: 'ask for less than 4 CPUs',
      },
    ],
  }),
  policy('no-exec', {
    match: { rules: [rule('', 'v1', 'pods/exec', 'CONNECT')] },
    validations: [{ expression: 'false' }],
  }),
  policy('keep', {
    match: {
      rules: [rule('', 'v1', 'configmaps', 'UPDATE', 'DELETE')],
      objectSelector: { matchLabels: { keep: 'yes' } },
    },
    immutable: ['data.key'],
    validations: [{ expression: "request.operation != 'DELETE'", message: 'it is kept' }],
  }),
  policy('labelled', {
    action: 'Warn',
    requiredLabels: ['team'],
    match: { rules: [rule('', 'v1', 'secrets', 'CREATE')] },
  }),
  policy('scalers', {
    match: { rules: [rule('autoscaling', 'v2', 'horizontalpodautoscalers', 'CREATE')] },
    validations: [
      {
        expression: 'object.spec.?metrics.orValue([]).all(m, m.resource.target.averageUtilization <= 90)',
        message: 'aim at 90% at most',
      },
    ],
  }),
  document('Exception', 'agents', {
    policy: 'baseline',
    checks: ['privileged'],
    namespaces: ['agents'],
    reason: 'Drivers.',
  }),
];
const everything = (action) =>
  policy('everything', {
    action,
    match: { rules: [rule('autoscaling', '*', '*', 'CREATE')] },
    requiredLabels: ['team'],
  });

let api, validator, folder;
const pods = (namespace = 'shop') => `/api/v1/namespaces/${namespace}/pods`;
const pod = (name, container, metadata = {}) => ({
  metadata: { name, ...metadata },
  spec: { containers: [container] },
});
const refusal = (text) => ({ status: 403, body: { message: expect.stringContaining(text) } });
const configure = (...more) => folder.write('config/policies.yaml', yamlOf([...DOCUMENTS, ...more]));

beforeAll(async () => {
  folder = temporaryFolder({
    'audit.yaml': yamlOf([
      { apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules: [{ level: 'Metadata', namespaces: ['agents'] }] },
    ]),
  });
  configure();
  api = await startControlPlane({
    apiServerFlags: [`--audit-policy-file=${folder.path}/audit.yaml`, `--audit-log-path=${folder.path}/audit.log`],
  });
  await Promise.all(['shop', 'agents'].map((name) => api.createNamespace(name)));
  expect((await api.request('POST', pods(), pod('old', PRIVILEGED, { finalizers: ['example.com/hold'] }))).status).toBe(
    201,
  );
  validator = await startValidator(api, `${folder.path}/config`);
  await eventually(async () =>
    expect(await api.request('POST', `${pods()}?dryRun=All`, pod('a', PRIVILEGED))).toMatchObject(
      refusal('privileged'),
    ),
  );
});

afterAll(async () => {
  await Promise.all([validator?.stop(), api?.stop()]);
  folder?.remove();
});

test('a Pod older than the policy loses its finalizer, and gets no new image', async () => {
  expect((await api.request('PATCH', `${pods()}/old`, { metadata: { finalizers: null } })).status).toBe(200);
  await expect(api.kubectl(['set', 'image', '-n', 'shop', 'pod/old', 'app=app:2'])).rejects.toThrow(
    'container "app" is privileged',
  );
});

test('resize and exec are judged', async () => {
  const requesting = (cpu) => ({ ...APP, resources: { requests: { cpu } } });
  expect((await api.request('POST', pods(), pod('web', requesting('1')))).status).toBe(201);
  const resize = (cpu) =>
    api.request('PATCH', `${pods()}/web/resize`, pod('web', requesting(cpu)), {
      'content-type': 'application/strategic-merge-patch+json',
    });
  expect((await resize('2')).status).toBe(200);
  expect(await resize('8')).toMatchObject(refusal('ask for less than 4 CPUs'));
  expect(await api.request('POST', `${pods()}/web/exec?command=sh&stdout=true`)).toMatchObject(
    refusal('Policy/no-exec'),
  );
});

test('an object is protected from a change and from deletion', async () => {
  const path = '/api/v1/namespaces/shop/configmaps';
  await api.request('POST', path, { metadata: { name: 'kept', labels: { keep: 'yes' } }, data: { key: 'a' } });
  expect((await api.request('PATCH', `${path}/kept`, { data: { other: 'b' } })).status).toBe(200);
  expect(await api.request('PATCH', `${path}/kept`, { data: { key: 'b' } })).toMatchObject(
    refusal('data.key cannot change'),
  );
  expect(await api.request('DELETE', `${path}/kept`)).toMatchObject(refusal('it is kept'));
  expect(await api.request('DELETE', path)).toMatchObject(refusal('it is kept'));
});

test('a warning comes through the entry that fails open', async () => {
  expect(await api.request('POST', '/api/v1/namespaces/shop/secrets', { metadata: { name: 's' } })).toMatchObject({
    status: 201,
    warnings: [expect.stringContaining('the label "team" is missing')],
  });
  const { body } = await api.request(
    'GET',
    '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/validator',
  );
  expect(body.webhooks.map(({ rules }) => rules.some(({ resources }) => resources.includes('secrets')))).toEqual([
    false,
    true,
  ]);
});

test("an exception's use reaches the audit log and the metrics", async () => {
  expect((await api.request('POST', pods('agents'), pod('driver', PRIVILEGED))).status).toBe(201);
  const annotation =
    '"validator.kube-usher.dev/exceptions":"Exception/agents excused privileged of baseline: Drivers."';
  await eventually(() => expect(readFileSync(`${folder.path}/audit.log`, 'utf8')).toContain(annotation));
  expect(await validator.metrics()).toMatch(/document="Exception\/agents".*event="used".* 1$/m);
});

describe('a policy for autoscaling/v2', () => {
  const create = (version, percent, labels = { team: 'a' }) => {
    const target = { type: 'Utilization', averageUtilization: percent };
    const goal =
      version === 'v1'
        ? { targetCPUUtilizationPercentage: percent }
        : { metrics: [{ type: 'Resource', resource: { name: 'cpu', target } }] };
    const spec = {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
      maxReplicas: 2,
      ...goal,
    };
    return api.request('POST', `/apis/autoscaling/${version}/namespaces/shop/horizontalpodautoscalers?dryRun=All`, {
      metadata: { name: 'web', labels },
      spec,
    });
  };
  const expectJudged = async (version) => {
    expect((await create(version, 80)).body.message).toBeUndefined();
    expect(await create(version, 99)).toMatchObject(refusal('aim at 90% at most'));
  };

  test('judges a v1 request, which the API server converts', () => expectJudged('v1'));

  test('still does so beside a warning for every version', async () => {
    configure(everything('Warn'));
    await eventually(async () =>
      expect((await create('v1', 80, {})).warnings).toEqual([expect.stringContaining('Policy/everything')]),
    );
    await expectJudged('v1');
  });

  test('and beside a denying rule for every version', async () => {
    configure(everything('Deny'));
    await eventually(async () => expect((await create('v1', 80, {})).status).toBe(403));
    await eventually(() => expectJudged('v1'));
    await expectJudged('v2');
  });
});
