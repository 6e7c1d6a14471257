// A release whose documents cover every request goes down, and is brought back. The tests run in order.
import { eventually, startControlPlane } from '@kube-usher/testing';
import { readdirSync, readFileSync } from 'node:fs';
import { ROOT } from './helm.fixture.ts';
import {
  isToBeDeleted,
  LARGE,
  NEEDED,
  NEVER_SENT,
  NOT_NEEDED,
  OBJECTS,
  OPERATOR,
  VALUES,
} from './recovery-requests.fixture.ts';
import { configurationOf, CORE, documentOf, NAMESPACE, releaseOn } from './release.fixture.ts';

const everything = (...operations) => ({
  rules: [{ operations, apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'] }],
});
const closed = documentOf('Policy', 'closed', {
  match: everything('*'),
  validations: [{ expression: "request.userInfo.username == 'nobody'", message: 'the cluster is closed' }],
});
// It has the defaulter called for everything. Only the objects that are being deleted have this label.
const idle = documentOf('Defaults', 'idle', {
  match: { ...everything('CREATE', 'UPDATE'), objectSelector: { matchLabels: { wants: 'defaults' } } },
  labels: { a: 'b' },
});
const valuesWith = (files, pullSecretNamespaces) => ({
  ...VALUES,
  defaulter: { config: { files: { 'idle.json': idle } }, pullSecretNamespaces },
  validator: { config: { files } },
});

let plane;
let release;
const replicas = {};
beforeAll(async () => {
  plane = await startControlPlane({
    apiServerFlags: ['--authorization-mode=Node', '--enable-admission-plugins=NodeRestriction'],
  });
  release = releaseOn(plane);
  await Promise.all([NAMESPACE, 'shop'].map((name) => plane.createNamespace(name)));
  for (const [collection, object] of OBJECTS) {
    // A definition takes a moment to be served.
    await eventually(async () =>
      expect(await plane.request('POST', collection, object)).toMatchObject({ status: 201 }),
    );
    if (isToBeDeleted(object)) await plane.request('DELETE', `${collection}/${object.metadata.name}`);
  }
  await release.apply(valuesWith({ 'closed.json': closed }, ['shop']));
  replicas.defaulter = await release.startReplica('defaulter');
  replicas.validator = await release.startReplica('validator');
}, 240_000);
afterAll(async () => {
  await release?.stop();
  await plane?.stop();
});

/** Sends a request as a dry run, and says in a few words what came of it. */
async function outcomeOf([, { user, groups = [] }, method, path, body]) {
  const sent = typeof body === 'function' ? body(await release.get(path.replace(/\/finalize$/, ''))) : body;
  const headers = { 'impersonate-user': user, ...(groups.length > 0 && { 'impersonate-group': groups }) };
  const reply = await plane.request(method, `${path}${path.includes('?') ? '&' : '?'}dryRun=All`, sent, headers);
  if (reply.status < 300) return 'passes';
  const { message } = reply.body;
  const [, denier] = /webhook "(.*)\.kube-usher\.dev" denied .*the cluster is closed/s.exec(message) ?? [];
  const [, failed] = /failed calling webhook "(.*?)\.kube-usher\.dev"/.exec(message) ?? [];
  return (denier && `denied by ${denier}`) ?? (failed && `waits for ${failed}`) ?? message;
}

async function expectAll(requests, expected) {
  const others = [];
  for (const request of requests) {
    const outcome = await outcomeOf(request);
    if (outcome !== expected) others.push(`${request[0]}: ${outcome}`);
  }
  expect(others).toEqual([]);
}

const asOperator = `--kube-as-user=${OPERATOR.user}`;
const exists = async (path) => (await plane.request('GET', path)).status === 200;
const RBAC = '/apis/rbac.authorization.k8s.io/v1';

test('while a replica is up, a policy judges and can deny every recovery request', async () => {
  await eventually(() => expectAll(NOT_NEEDED.slice(0, 1), 'denied by validator'));
  await expectAll(NEEDED, 'denied by recovery.validator');
  await expectAll(NOT_NEEDED, 'denied by validator');
  await expectAll(NEVER_SENT, 'passes');
});

test('with the validator down they pass, and nothing does that only looks like one', async () => {
  await replicas.validator.stop();
  await expectAll([...NEEDED, ...NEVER_SENT], 'passes');
  await expectAll(NOT_NEEDED, 'waits for validator');
});

test('the same holds with the defaulter down too', async () => {
  await replicas.defaulter.stop();
  await expectAll([...NEEDED, ...LARGE, ...NEVER_SENT], 'passes');
  await expectAll(
    NOT_NEEDED.filter(([, , method]) => method !== 'DELETE'),
    'waits for defaulter',
  );
});

test('the API server can start again, and put back a role of its own', async () => {
  const role = `${RBAC}/clusterroles/system:node-bootstrapper`;
  const itself = { 'impersonate-user': 'system:apiserver', 'impersonate-group': 'system:masters' };
  expect((await plane.request('DELETE', role, undefined, itself)).status).toBe(200);
  await plane.restartApiServer();
  expect(await exists(role)).toBe(true);
}, 120_000);

test('helm upgrade puts back what was lost, inside the namespace and out, and helm rollback undoes it', async () => {
  const lost = [
    `${RBAC}/clusterroles/kube-usher-validator`,
    `${RBAC}/clusterrolebindings/kube-usher-validator`,
    '/apis/scheduling.k8s.io/v1/priorityclasses/kube-usher-validator',
    // A new Service has the API server make an IPAddress, which is cluster-wide.
    `${CORE}/services/kube-usher-sidecar-injector`,
  ];
  for (const path of lost) expect((await plane.request('DELETE', path)).status).toBe(200);
  const pullRights = () =>
    Promise.all(
      ['shop', 'default'].map((name) =>
        exists(`${RBAC}/namespaces/${name}/rolebindings/kube-usher-defaulter-pull-secrets`),
      ),
    );

  const folder = `${ROOT}examples/starter`;
  const starter = readdirSync(folder).map((name) => [name, readFileSync(`${folder}/${name}`, 'utf8')]);
  await release.apply(valuesWith(Object.fromEntries(starter), ['default']), asOperator, '--create-namespace');
  expect(await Promise.all(lost.map(exists))).not.toContain(false);
  expect(await pullRights()).toEqual([false, true]);

  await release.helm(['rollback', 'kube-usher', '1', asOperator]);
  expect(await pullRights()).toEqual([true, false]);
  await expectAll(NOT_NEEDED.slice(0, 1), 'waits for defaulter');
});

test('a replica starts while both apps are down', async () => {
  const replica = await release.startReplica('validator');
  await eventually(() => expectAll(NEEDED.slice(0, 1), 'denied by recovery.validator'));
  await replica.stop();
});

test.each(['--server-side=false', '--server-side --force-conflicts'])(
  'kubectl apply %s of the plain manifests works',
  async (flags) => {
    expect((await plane.request('DELETE', `${RBAC}/clusterrolebindings/kube-usher-validator`)).status).toBe(200);
    // The Services that these tests install have another port, which an apply would not replace.
    await plane.request('DELETE', `${CORE}/services`);
    const printed = await plane.kubectl([
      'apply',
      ...flags.split(' '),
      `--as=${OPERATOR.user}`,
      '-f',
      `${ROOT}deploy/manifests`,
    ]);
    expect(printed).toMatch(/^clusterrolebinding\S+\/kube-usher-validator (created|serverside-applied)/m);
    await expectAll(NOT_NEEDED.slice(0, 1), 'waits for defaulter');
  },
);

test('helm uninstall leaves nothing behind', async () => {
  await release.helm(['uninstall', 'kube-usher', asOperator]);
  expect(await exists(configurationOf('validator'))).toBe(false);
  const kinds = 'clusterroles,clusterrolebindings,roles,rolebindings,priorityclasses';
  expect(await plane.kubectl(['get', kinds, '-A', '-o=name', '-l=app.kubernetes.io/part-of=kube-usher'])).toBe('');
});
