import { configurationFrom, toYaml } from '@kube-usher/documents';
import { requestFor } from '@kube-usher/kubernetes';
import { compileValidator } from '@kube-usher/kind-policy';
import { withWorkloadWarnings } from './index.ts';

const document = (kind, name, spec) => ({ apiVersion: 'kube-usher.dev/v1', kind, metadata: { name }, spec });
const needsTeam = document('Policy', 'team', { requiredLabels: ['team'] });
const labeller = document('Sidecar', 'team', { default: true, template: 'metadata: {labels: {team: a}}' });
const pod = { metadata: { labels: { app: 'a' } }, spec: { containers: [{ name: 'app', image: 'reg.test/app:1' }] } };
const deployment = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'a' }, spec: { template: pod } };

function load(documents, { limitRangesOf, wrap = (engine) => engine } = {}) {
  const configuration = configurationFrom({ 'c.yaml': documents.map(toYaml).join('---\n') });
  const errors = [];
  const own = wrap(compileValidator(configuration, { now: Date.now }));
  const engine = withWorkloadWarnings(own, configuration, {
    limitRangesOf,
    now: Date.now,
    onError: (text) => errors.push(text),
  });
  const review = (object, fields, labels) =>
    engine.review(requestFor(object, fields), { namespace: { metadata: { name: 'default', labels } } });
  return { own, engine, errors, review, warnings: async (...args) => (await review(...args)).warnings ?? [] };
}

test('a workload is allowed with the reason, through rules that fail open', async () => {
  const { own, engine, review } = load([needsTeam]);
  expect(await review(deployment)).toMatchObject({
    verdict: 'allowed',
    warnings: [expect.stringMatching(/^its Pods would be refused: team \[requiredLabels\]: /)],
  });
  expect(engine.rules).toEqual(own.rules);
  expect(engine.advisoryRules.flatMap(({ resources }) => resources)).toHaveLength(7);
});

test("a Pod's review stays synchronous", () => {
  expect(load([needsTeam]).review({ apiVersion: 'v1', kind: 'Pod', ...pod }).verdict).toBe('denied');
});

test('injection counts only in a namespace with the label', async () => {
  const { warnings } = load([needsTeam, labeller]);
  expect(await warnings(deployment, {}, { 'sidecar-injection': 'enabled' })).toEqual([]);
  expect(await warnings(deployment, {}, {})).toHaveLength(1);
});

test('an image that the defaulter would pin passes requireDigest', async () => {
  const digests = document('Policy', 'digests', { images: { requireDigest: true } });
  const pins = (registry) => document('Defaults', 'pin', { pinDigests: { registries: [registry] } });
  expect(await load([digests, pins('reg.test')]).warnings(deployment)).toEqual([]);
  expect(await load([digests, pins('other.test')]).warnings(deployment)).toHaveLength(1);
});

test("a namespace's LimitRange fills the Pod first", async () => {
  const limits = document('Policy', 'limits', {
    validations: [{ expression: 'has(object.spec.containers[0].resources.limits)' }],
  });
  const limitRangesOf = () => [{ spec: { limits: [{ type: 'Container', default: { cpu: '1' } }] } }];
  expect(await load([limits], { limitRangesOf }).warnings(deployment)).toEqual([]);
  expect(await load([limits]).warnings(deployment)).toHaveLength(1);
});

test("an update that keeps the template, and a controller's own write, get no warning", async () => {
  const { warnings } = load([needsTeam]);
  expect(await warnings(deployment, { operation: 'UPDATE', oldObject: deployment })).toEqual([]);
  expect(await warnings({ ...deployment, metadata: { name: 'a', ownerReferences: [{ controller: true }] } })).toEqual(
    [],
  );
});

test('with nothing that could refuse a Pod, workloads are not asked for', () => {
  const { own, engine } = load([document('Policy', 'team', { action: 'Warn', requiredLabels: ['team'] })]);
  expect(engine).toBe(own);
});

test("a mistake in the injector's documents costs only the warning", () => {
  const { own, engine, errors } = load([needsTeam, document('Sidecar', 'bad', { templat: '' })]);
  expect([engine === own, errors]).toEqual([true, [expect.stringContaining('Sidecar/bad')]]);
});

test('a failure over the Pod does not fail the request', async () => {
  const wrap = (engine) => ({
    ...engine,
    review: (request, context) =>
      request.kind.kind === 'Pod' ? Promise.reject(new Error('down')) : engine.review(request, context),
  });
  const { review, errors } = load([needsTeam], { wrap });
  expect([(await review(deployment)).verdict, errors]).toEqual(['allowed', [expect.stringContaining('down')]]);
});
