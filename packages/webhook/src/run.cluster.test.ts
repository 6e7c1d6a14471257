import { eventually, mountConfigMap, startControlPlane, startWebhookProcess } from '@kube-usher/testing';
import { temporaryFolder, webhookConfiguration } from '@kube-usher/testing';
import { ask, ECHO, echoConfig, podIn, rule } from './echo-client.fixture.ts';

const CONFIGURATION = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/echo';

let plane;
let folder;
let webhook;
beforeAll(async () => {
  plane = await startControlPlane();
  await plane.createNamespace('shop', { labels: { tier: 'gold' } });
});
beforeEach(() => void (folder = temporaryFolder()));
afterEach(async () => {
  await webhook?.stop();
  await plane.request('DELETE', CONFIGURATION);
  folder.remove();
});
afterAll(() => plane?.stop());

async function start(data, ...args) {
  mountConfigMap(folder.path, echoConfig(data));
  const flags = [`--config=${folder.path}`, `--kubeconfig=${plane.kubeconfig}`, ...args];
  webhook = await startWebhookProcess({ main: ECHO, path: '/validate', args: flags });
}

/** Starts the webhook with an entry for each path, and leaves the rules to it. */
async function startRegistered(data, paths) {
  const apply = ({ url, ca }) => {
    const entries = paths.map((path, index) => ({
      ...webhookConfiguration(`entry${index}`, { url: new URL(path, url).href, ca }).webhooks[0],
      rules: undefined,
    }));
    return plane.apply({ ...webhookConfiguration('echo', { url, ca }), webhooks: entries });
  };
  await apply({ url: 'https://127.0.0.1:1/validate', ca: '' });
  await start(data, '--webhook-configuration=echo', '--rule-grace-period=1s');
  await apply(webhook);
}

const entries = async () => (await plane.request('GET', CONFIGURATION)).body.webhooks;
const resources = async () => (await entries()).map(({ rules }) => rules?.flatMap((one) => one.resources));
/** Only the dry runs count: the API server creates objects of its own in the background. */
const reviews = async () =>
  [...(await webhook.metrics()).matchAll(/^kube_usher_reviews_total\{.*dry_run="true".*\} (\d+)$/gm)].reduce(
    (sum, [, count]) => sum + Number(count),
    0,
  );

test('an engine gets the namespace, single objects, and a watch that outlives a reload', async () => {
  await start({ version: 'one' }, '--watch=/api/v1/limitranges');
  const read = '/api/v1/namespaces/shop/serviceaccounts/default';
  expect(await ask(webhook, podIn('shop', { read }))).toMatchObject({
    namespace: { metadata: { labels: { tier: 'gold' } } },
    read: 'ServiceAccount',
    watched: [],
  });

  mountConfigMap(folder.path, echoConfig({ version: 'two' }));
  await plane.request('POST', '/api/v1/namespaces/shop/limitranges', { metadata: { name: 'limits' } });
  await eventually(async () =>
    expect(await ask(webhook, podIn('shop'))).toMatchObject({ version: 'two', watched: ['limits'] }),
  );
  // The API server's own watch, and one of ours. The list can show the new object before our watch is open.
  await eventually(async () => {
    const { body } = await plane.request('GET', '/metrics');
    expect(body.message).toMatch(/^apiserver_longrunning_requests\{.*resource="limitranges".*verb="WATCH".* 2$/m);
  });
});

test('rules follow the configuration, in a form that the API server accepts, and nothing else is touched', async () => {
  const awkward = rule('', { operations: ['*', 'CREATE'], resources: ['pods/*', 'pods/exec', 'pods', '*/scale'] });
  await startRegistered({ version: 'one', rules: [awkward], advisoryRules: [rule('secrets')] }, [
    '/validate',
    '/other',
  ]);
  expect(await resources()).toEqual([['*/scale', 'pods/*', 'secrets'], undefined]);
  const withoutRules = async () => (await entries()).map(({ rules, ...others }) => others);
  const before = await withoutRules();

  mountConfigMap(folder.path, echoConfig({ version: 'two', rules: [rule('services')] }));
  await eventually(async () => expect(await resources()).toEqual([['services'], undefined]));
  expect(await withoutRules()).toEqual(before);
});

describe('with an entry that fails open', () => {
  const everything = rule('*', { apiGroups: ['*'], apiVersions: ['*'], scope: 'Namespaced' });
  const hpa = (version) => rule('horizontalpodautoscalers', { apiGroups: ['autoscaling'], apiVersions: [version] });
  const spec = { maxReplicas: 2, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } };
  const create = (path, fields) => plane.request('POST', `${path}?dryRun=All`, { metadata: { name: 'a' }, ...fields });
  const createSecret = () => create('/api/v1/namespaces/shop/secrets');
  const createHpa = (version) => () =>
    create(`/apis/autoscaling/${version}/namespaces/shop/horizontalpodautoscalers`, { spec });

  async function reviewsFor(call) {
    await eventually(async () => expect(await call()).toMatchObject({ status: 201, warnings: ['judged by one'] }));
    const before = await reviews();
    await call();
    return (await reviews()) - before;
  }

  test('a request that both entries cover is judged once, and an outage blocks only what is enforced', async () => {
    await startRegistered({ version: 'one', rules: [hpa('v2')], advisoryRules: [everything] }, [
      '/validate',
      '/validate/advisory',
    ]);
    expect([await reviewsFor(createHpa('v2')), await reviewsFor(createSecret)]).toEqual([1, 1]);

    const failOpen = [{ op: 'replace', path: '/webhooks/1/failurePolicy', value: 'Ignore' }];
    await plane.request('PATCH', CONFIGURATION, failOpen, { 'content-type': 'application/json-patch+json' });
    await webhook.stop();
    await eventually(async () => expect((await createSecret()).status).toBe(201));
    expect((await createHpa('v2')()).status).toBe(500);
  });

  test('an advisory rule for one version gets its converted object, beside an enforced wildcard', async () => {
    await startRegistered({ version: 'one', rules: [everything], advisoryRules: [hpa('v2')] }, [
      '/validate',
      '/validate/advisory',
    ]);
    expect([await reviewsFor(createHpa('v2')), await reviewsFor(createHpa('v1'))]).toEqual([1, 2]);
  });
});
