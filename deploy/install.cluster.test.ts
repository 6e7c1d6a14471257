// What differs from one cluster to the next, in one release. The tests run in order.
import { eventually, startControlPlane, temporaryFolder } from '@kube-usher/testing';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { whyTooLarge } from '../apps/cli/src/release-size.ts';
import { APPS, CHART, render, renderText, ROOT, run } from './helm.fixture.ts';
import { configurationOf, CORE, documentOf, NAMESPACE, podSpec, releaseOn, sidecarOf } from './release.fixture.ts';

const FILES = {
  'sidecar.json': sidecarOf('proxy:1'),
  'policy.json': documentOf('Policy', 'mesh', { action: 'Warn', requiredSidecars: ['proxy'] }),
};
const VALUES = {
  injectionLabels: ['mesh=on', 'istio-injection=enabled', 'mesh=canary'],
  sidecarInjector: { namespaceSelector: { matchLabels: { stage: 'one' } } },
  config: { files: FILES },
};
const NAMESPACES = {
  first: { stage: 'one', mesh: 'on' },
  second: { stage: 'one', 'istio-injection': 'enabled' },
  third: { stage: 'one', mesh: 'canary' },
  both: { stage: 'one', mesh: 'on', 'istio-injection': 'enabled' },
  unstaged: { 'istio-injection': 'enabled' },
  usual: { stage: 'one', 'sidecar-injection': 'enabled' },
};

let plane;
let release;
let injector;
beforeAll(async () => {
  plane = await startControlPlane();
  release = releaseOn(plane);
  await plane.createNamespace(NAMESPACE);
  for (const [name, labels] of Object.entries(NAMESPACES)) await plane.createNamespace(name, { labels });
  await release.apply(VALUES);
});
afterAll(async () => {
  await release?.stop();
  await plane?.stop();
});

const POD = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' }, spec: podSpec };
const createPod = (namespace) => plane.request('POST', `/api/v1/namespaces/${namespace}/pods?dryRun=All`, POD);
const hasSidecar = (pod) => pod.spec.initContainers?.[0].name === 'proxy';

describe('a first install', () => {
  test('fails no request while the Service is empty, and then takes effect', async () => {
    const statuses = new Set();
    injector = await release.startReplica('sidecar-injector', async () => {
      // Longer than a replica waits once it has seen an endpoint.
      for (const end = Date.now() + 4000; Date.now() < end; await sleep(100)) {
        statuses.add((await createPod('first')).status);
      }
    });
    await eventually(async () => {
      const { status, body } = await createPod('first');
      statuses.add(status);
      expect(hasSidecar(body)).toBe(true);
    });
    expect(statuses).toEqual(new Set([201]));
    expect(injector.output()).not.toMatch(/"level":"(warn|error)"/);
  });

  test('does not turn ready with rules that the cluster would refuse', async () => {
    const group = 'admissionregistration.k8s.io';
    const metadata = { name: 'no-rules' };
    const resourceRules = [
      {
        operations: ['UPDATE'],
        apiGroups: [group],
        apiVersions: ['v1'],
        resources: ['validatingwebhookconfigurations'],
      },
    ];
    const validations = [{ expression: 'object.webhooks.all(w, !has(w.rules))', message: 'no rules here' }];
    const policy = { kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints: { resourceRules }, validations } };
    const binding = { kind: `${policy.kind}Binding`, spec: { policyName: 'no-rules', validationActions: ['Deny'] } };
    const items = [policy, binding].map((one) => ({ apiVersion: `${group}/v1`, metadata, ...one }));
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    await plane.kubectl(['apply', '-f', '-'], list);
    const edit = [{ op: 'add', path: '/webhooks/0/rules', value: resourceRules }];
    await eventually(async () => expect((await patch('validator', 'dryRun=All', edit)).status).toBe(422));

    const starting = release.startReplica('validator');
    await eventually(() => expect(release.lastStarted().output()).toContain('no rules here'));
    expect(release.lastStarted().output()).not.toContain('"ready"');
    await plane.kubectl(['delete', '-f', '-'], list);
    await starting;
  });
});

const patch = (app, query, edits) =>
  plane.request('PATCH', `${configurationOf(app)}?${query}`, edits, { 'content-type': 'application/json-patch+json' });

describe('several injection labels', () => {
  test('any of them selects, through one entry, and namespaceSelector narrows each', async () => {
    const calls = async () => {
      const counts = (await injector.read('/metrics')).match(/(?<=^kube_usher_reviews_total.* )\d+$/gm);
      return counts.reduce((sum, count) => sum + Number(count), 0);
    };
    const injected = [];
    const counts = {};
    for (const name of Object.keys(NAMESPACES)) {
      const before = await calls();
      if (hasSidecar((await createPod(name)).body)) injected.push(name);
      counts[name] = (await calls()) - before;
    }
    expect(injected).toEqual(['first', 'second', 'third', 'both']);
    expect(counts.both).toBe(counts.first);
  });

  test("the validator's warning at apply follows them", async () => {
    const template = { metadata: { labels: { a: 'b' } }, spec: podSpec };
    const spec = { selector: { matchLabels: { a: 'b' } }, template };
    const deployment = JSON.stringify({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'a' }, spec });
    const apply = (name) =>
      plane.kubectl(['create', '--dry-run=server', '--warnings-as-errors', `-n=${name}`, '-f', '-'], deployment);
    await eventually(() => expect(apply('usual')).rejects.toThrow('mesh=on or istio-injection=enabled or mesh=canary'));
    expect(await apply('second')).toContain('created');
  });

  test('usher takes them from the cluster, or from its flag', async () => {
    const folder = temporaryFolder(FILES);
    const input = JSON.stringify({
      apiVersion: 'v1',
      kind: 'List',
      items: Object.keys(NAMESPACES).map((namespace) => ({ ...POD, metadata: { name: 'a', namespace } })),
    });
    const admit = ['admit', '-o', 'yaml', '-c', folder.path, '-f', '-', `--kubeconfig=${plane.kubeconfig}`];
    const injectedWith = async (...flags) =>
      (await run(process.execPath, [`${ROOT}apps/cli/src/main.ts`, ...admit, ...flags], { input }))
        .split(/^---$/m)
        .flatMap((text) => (text.includes('image: proxy:1') ? /namespace\W+(\w+)/.exec(text)[1] : []));
    try {
      expect(await injectedWith()).toEqual(['first', 'second', 'third', 'both']);
      expect(await injectedWith('--injection-labels=sidecar-injection=enabled,mesh=canary')).toEqual([
        'third',
        'usual',
      ]);
    } finally {
      folder.remove();
    }
  });
});

describe("AKS's admissions enforcer", () => {
  const ADDED = [
    { key: 'control-plane', operator: 'NotIn', values: ['true'] },
    { key: 'kubernetes.azure.com/managedby', operator: 'NotIn', values: ['aks'] },
  ];
  /** As AKS documents it: it adds to each selector, unless the configuration opts out. */
  async function enforce({ heedsOptOut }) {
    for (const app of APPS) {
      const { metadata, webhooks } = await release.get(configurationOf(app));
      if (heedsOptOut && metadata.annotations['admissions.enforcer/disabled'] === 'true') continue;
      const edits = webhooks.flatMap((_, index) =>
        ADDED.map((value) => ({ op: 'add', path: `/webhooks/${index}/namespaceSelector/matchExpressions/-`, value })),
      );
      expect((await patch(app, 'fieldManager=admissionsenforcer', edits)).status).toBe(200);
    }
  }
  const selectorsIn = (objects) =>
    objects
      .flatMap(({ webhooks = [] }) => webhooks.map(({ name, namespaceSelector }) => [name, namespaceSelector]))
      .sort();
  const liveSelectors = async () =>
    selectorsIn(await Promise.all(APPS.map((app) => release.get(configurationOf(app)))));

  test('leaves the selectors as a GitOps tool renders them', async () => {
    await enforce({ heedsOptOut: true });
    expect(await liveSelectors()).toEqual(selectorsIn(await render(VALUES, 'kube-usher', NAMESPACE)));
  });

  test('where it came before the opt-out, upgrades work and keep what it added', async () => {
    await enforce({ heedsOptOut: false });
    const enforced = await liveSelectors();
    for (const replicas of [4, 5]) await release.apply({ ...VALUES, replicas });
    expect(await liveSelectors()).toEqual(enforced);
  });
});

test.each(['labels', 'eks', 'gke', 'aks', 'openshift'])(
  "the API server accepts the guide's %s-values.yaml",
  async (name) => {
    const guide = readFileSync(`${ROOT}docs/install.md`, 'utf8');
    const [input] = new RegExp(`# ${name}-values.yaml[^\`]+`).exec(guide);
    const text = await run('helm', ['template', name, CHART, '--namespace=usual', '--values=-'], { input });
    const apply = ['create', '--dry-run=server', '--validate=strict', '-f', '-'];
    expect(await plane.kubectl(apply, text)).toContain(`deployment.apps/${name}-validator`);
  },
);

describe('the largest configuration that helm-values allows', () => {
  /** The configuration for the largest count, to within 1%, that is not refused. */
  function largest(configOf, install) {
    let count = 260_000;
    while (whyTooLarge(configOf(count), install)) count = Math.floor(count * 0.99);
    return configOf(count);
  }
  const noise = (seed, outputLength) => createHash('shake128', { outputLength }).update(seed).digest('base64');

  test.each([
    ['as signs that JSON escapes', (count) => ({ 'a.yaml': '<"\n'.repeat(count / 3) })],
    ['as plain text', (count) => ({ 'a.yaml': 'a'.repeat(count) })],
  ])('fits a client-side apply %s', async (_, filesOf) => {
    const config = largest((count) => ({ files: filesOf(count), binaryFiles: {} }), { apps: 3, isServerSide: false });
    const text = await renderText({ config }, 'large', 'usual');
    expect(await plane.kubectl(['apply', '--dry-run=server', '-f', '-'], text)).toContain('configmap/large-validator');
  });

  test("fits Helm's record, also in the upgrade that mends a stalled rollout", async () => {
    for (const seed of ['serving', 'stalled', 'mended']) {
      const configOf = (count) => ({ files: {}, binaryFiles: { 'a.wasm': noise(seed, count >> 1) } });
      await release.apply({ ...VALUES, config: largest(configOf, { apps: 3, isServerSide: true }) });
      const apps = `/apis/apps/v1/namespaces/${NAMESPACE}`;
      for (const { metadata, spec } of (await release.get(`${apps}/deployments`)).items) {
        const { selector, template } = spec;
        const replicaSet = {
          metadata: { name: `${metadata.name}-${seed}` },
          spec: { replicas: 1, selector, template },
        };
        await plane.request('POST', `${apps}/replicasets`, replicaSet);
      }
    }
    expect((await release.get(`${CORE}/configmaps?labelSelector=app.kubernetes.io/part-of`)).items).toHaveLength(9);
  });
});
