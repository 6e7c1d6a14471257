import { admit, configurationOf, DIGEST, podWith, ruleFor } from './defaults.fixture.ts';
import { compileDefaulter } from '../../../catalog/src/catalog.fixture.ts';

const PIN = { pinDigests: { registries: ['reg.test', 'reg.test:5000/team', 'docker.io'] } };

function registry(answer = () => ({ digest: DIGEST })) {
  const queries = [];
  return { queries, lookups: { digestOf: (query) => (queries.push(query), answer(query)) } };
}

test.each([
  ['reg.test/app:1.2', 'reg.test/app:1.2', { registry: 'reg.test', repository: 'app', tag: '1.2' }],
  ['reg.test:5000/team/app', 'reg.test:5000/team/app:latest', { registry: 'reg.test:5000', tag: 'latest' }],
  ['busybox', 'busybox:latest', { registry: 'docker.io', repository: 'library/busybox' }],
])('%s is pinned at once from a known digest', (image, tagged, query) => {
  const { queries, lookups } = registry();
  expect(admit(PIN, podWith({ image }), { lookups }).app.image).toBe(`${tagged}@${DIGEST}`);
  expect(queries).toMatchObject([query]);
});

test.each([
  { image: `reg.test/app:1@sha256:${'b'.repeat(64)}` },
  { image: 'reg.test.other.test/app' },
  { image: 'reg.test:5000/teammate/app' },
  { image: 'reg.test/Not A Reference' },
  { image: 'auto' },
  { imagePullPolicy: 'Never' },
])('%j is left alone, with no look-up', (container) => {
  const { queries, lookups } = registry();
  expect([admit(PIN, podWith(container), { lookups }).verdict, queries]).toEqual(['allowed', []]);
});

test('the look-up may contact the listed hosts, and those under a wildcard', () => {
  const { queries, lookups } = registry();
  admit(
    { pinDigests: { registries: ['reg.test/team'], otherHosts: ['*.cdn.test'] } },
    podWith({ image: 'reg.test/team/app' }),
    { lookups },
  );
  expect(queries[0].policy.hosts).toEqual(['reg.test', '*.cdn.test']);
});

test('with no look-up, images stay and explain says so', () => {
  expect(admit(PIN, podWith())).toMatchObject({
    verdict: 'allowed',
    skips: ['spec.containers[app].image: not pinned, as no registry is asked offline'],
  });
});

test('init containers and image volumes are pinned, with one look-up for one tag', async () => {
  const image = 'reg.test/app:1';
  const pod = podWith(
    {},
    { initContainers: [{ name: 'init', image }], volumes: [{ name: 'v', image: { reference: image } }] },
  );
  const { queries, lookups } = registry(async () => ({ digest: DIGEST }));
  expect((await admit(PIN, pod, { lookups })).fields).toEqual([
    'spec.initContainers[init].image',
    'spec.containers[app].image',
    'spec.volumes[v].image.reference',
  ]);
  expect(queries).toHaveLength(1);
});

test('a failure denies, naming each image and its cause, unless the document chooses to warn', async () => {
  const { lookups } = registry(async ({ tag }) => ({ failure: `no ${tag}` }));
  const pod = podWith({}, { initContainers: [{ name: 'init', image: 'reg.test/app:2' }] });
  expect(await admit({ ...PIN, labels: { a: 'b' } }, pod, { lookups })).toMatchObject({
    verdict: 'denied',
    message:
      'Defaults/a: image reg.test/app:2 cannot be pinned to a digest: no 2; Defaults/a: image reg.test/app:1 cannot be pinned to a digest: no 1',
    events: [{ document: 'Defaults/a', event: 'lookup-failed' }],
  });
  expect(await admit({ pinDigests: { ...PIN.pinDigests, onFailure: 'Warn' } }, podWith(), { lookups })).toMatchObject({
    verdict: 'allowed',
    warnings: ['Defaults/a: image reg.test/app:1 is not pinned to a digest: no 1'],
  });
  expect(await admit({ ...PIN, mode: 'Shadow' }, pod, { lookups })).toMatchObject({
    verdict: 'allowed',
    events: ['shadow-denied', 'shadow-lookup-failed'].map((event) => ({ document: 'Defaults/a', event })),
  });
});

test('a digest that could not be confirmed comes with a warning', () => {
  const { lookups } = registry(() => ({ digest: DIGEST, unconfirmed: 'it is down' }));
  expect(admit(PIN, podWith(), { lookups })).toMatchObject({
    verdict: 'patched',
    warnings: ['Defaults/a: image reg.test/app:1 is pinned to its last known digest: it is down'],
  });
});

test("pull secrets are named only where the document grants that, with those from defaults and the request's namespace", () => {
  const { queries, lookups } = registry();
  const pod = podWith({}, { imagePullSecrets: [{ name: 'own' }] });
  const shared = { set: { spec: { imagePullSecrets: [{ name: 'shared' }] } } };
  admit(PIN, pod, { lookups });
  admit([{ pinDigests: { ...PIN.pinDigests, usePullSecrets: true } }, shared], pod, {
    lookups,
    request: { namespace: 'real' },
  });
  expect(queries.map(({ pullSecrets }) => pullSecrets)).toEqual([
    undefined,
    { namespace: 'real', names: ['own', 'shared'] },
  ]);
});

test('one Pod cannot cause look-ups without bound', () => {
  const containers = Array.from({ length: 300 }, (_, n) => ({ name: `c${n}`, image: `reg.test/app:${n}` }));
  const { queries, lookups } = registry();
  expect(admit(PIN, podWith({}, { containers }), { lookups }).message).toContain('more than 200 different images');
  expect(queries).toHaveLength(200);
});

describe('after creation', () => {
  const debugger1 = { name: 'one', image: 'reg.test/debug:1' };
  const oldObject = podWith({}, { ephemeralContainers: [debugger1] });

  test('only a new ephemeral container is pinned, and gets nothing else', () => {
    const pod = podWith({}, { ephemeralContainers: [debugger1, { ...debugger1, name: 'two' }] });
    const request = { operation: 'UPDATE', subResource: 'ephemeralcontainers', oldObject };
    const spec = { ...PIN, labels: { a: 'b' }, dropCapabilities: ['BPF'] };
    expect(admit(spec, pod, { ...registry(), request }).fields).toEqual(['spec.ephemeralContainers[two].image']);
    expect(compileDefaulter(configurationOf(spec)).rules).toContainEqual(
      ruleFor('', 'pods/ephemeralcontainers', ['UPDATE']),
    );
  });

  test('a changed image is pinned only when rules ask for UPDATE', () => {
    const pod = podWith({ image: 'reg.test/app:2' }, { ephemeralContainers: [debugger1] });
    const options = { ...registry(), request: { operation: 'UPDATE', oldObject } };
    expect([admit(PIN, pod, options).verdict, options.queries]).toEqual(['allowed', []]);
    const match = { rules: [ruleFor('', 'pods', ['*'])] };
    expect(admit({ ...PIN, match }, pod, options).fields).toEqual(['spec.containers[app].image']);
  });

  test("a workload's template is never pinned", () => {
    const match = { rules: [ruleFor('*', '*', ['*'])] };
    const deployment = { apiVersion: 'apps/v1', kind: 'Deployment', spec: { template: podWith() } };
    expect(admit({ ...PIN, match }, deployment, registry()).verdict).toBe('allowed');
  });
});
