import { configurationFrom } from '@kube-usher/documents';
import { requestFor } from '@kube-usher/kubernetes';
import { contextFor } from '@kube-usher/testing';
import { readdirSync, readFileSync } from 'node:fs';
import { compileValidator } from '../../../packages/catalog/src/catalog.fixture.ts';

const FOLDER = 'examples/starter';
const files = readdirSync(FOLDER, { withFileTypes: true }).filter((entry) => entry.isFile());
const configuration = configurationFrom(
  Object.fromEntries(files.map(({ name }) => [name, readFileSync(`${FOLDER}/${name}`, 'utf8')])),
);
const validator = compileValidator(configuration, { now: Date.now });

const object = (apiVersion, kind, body = {}, labels = undefined) => ({
  apiVersion,
  kind,
  metadata: { name: 'x', labels },
  ...body,
});
const app = { name: 'app', image: 'registry.example.com/app:1' };
const confined = {
  ...app,
  securityContext: {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  },
};
const pod = (container, spec = {}, labels = undefined) =>
  object('v1', 'Pod', { spec: { containers: [container], ...spec } }, labels);
const deployment = (container, labels) =>
  object('apps/v1', 'Deployment', { spec: { template: pod(container) } }, labels);
const service = (externalIPs) => object('v1', 'Service', { spec: { externalIPs } });
const ingress = (spec) => object('networking.k8s.io/v1', 'Ingress', { spec });
const binding = (role, subject) =>
  object('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', {
    roleRef: { kind: 'ClusterRole', name: role },
    subjects: subject && [{ kind: 'Group', name: subject }],
  });
const namespace = (labels) => object('v1', 'Namespace', {}, labels);
const from = (oldObject) => ({ operation: 'UPDATE', oldObject });
const exec = (group) => ({ operation: 'CONNECT', subResource: 'exec', object: {}, userInfo: { groups: [group] } });
const PRODUCTION = { environment: 'production' };
const exporter = pod(app, { hostPID: true }, { 'app.kubernetes.io/name': 'node-exporter' });

const CASES = [
  ['dev', pod(app), {}, []],
  ['dev', pod({ ...app, securityContext: { privileged: true } }), {}, ['Deny baseline-pods privileged']],
  ['dev', exporter, {}, ['Deny baseline-pods hostNamespaces']],
  ['monitoring', exporter, {}, []],
  ['production', pod(confined), {}, []],
  ['production', pod(confined, { securityContext: { runAsUser: 0 } }), {}, ['Deny production-pods runAsUser']],
  ['production', pod({ ...confined, image: 'registry.example.com/app' }), {}, ['Deny production-pods forbiddenTags']],
  ['dev', pod({ ...app, image: 'nginx' }), {}, ['Audit trusted-registries allowedRegistries']],
  ['production', deployment({ ...app, resources: { limits: { memory: '1Gi' } } }, { team: 'a' }), {}, []],
  [
    'production',
    deployment(app),
    {},
    ['Warn production-workloads requiredLabels', 'Warn production-workloads memory-limit'],
  ],
  ['dev', service(), {}, []],
  ['dev', service(['192.0.2.1']), {}, ['Deny no-external-ips external-ips']],
  ['dev', service(['192.0.2.1']), from(service(['192.0.2.1'])), []],
  ['dev', service(['192.0.2.1', '192.0.2.2']), from(service(['192.0.2.1'])), ['Deny no-external-ips external-ips']],
  ['dev', ingress({ tls: [{ secretName: 'tls' }] }), {}, []],
  ['dev', ingress({}), {}, ['Warn ingress-tls tls']],
  ['', binding('cluster-admin', 'platform'), {}, []],
  ['', binding('cluster-admin'), {}, []],
  ['', binding('system:discovery', 'system:authenticated'), {}, []],
  ['', binding('cluster-admin', 'system:authenticated'), {}, ['Deny no-admin-for-everyone subjects']],
  ['dev', pod(app), exec('developers'), []],
  ['production', pod(app), exec('on-call'), []],
  ['production', pod(app), exec('developers'), ['Deny no-production-shell on-call']],
  ['x', namespace(), { operation: 'DELETE' }, []],
  ['x', namespace({ protected: 'true' }), { operation: 'DELETE' }, ['Deny protected-objects deletion']],
  ['x', namespace(PRODUCTION), from(namespace()), []],
  ['x', namespace({ ...PRODUCTION, team: 'a' }), from(namespace(PRODUCTION)), []],
  ['x', namespace(), from(namespace(PRODUCTION)), ['Deny production-stays-production immutable']],
];

test.each(CASES)('starter policies, case %# in "%s"', (name, subject, fields, expected) => {
  const context = contextFor({ metadata: { name, labels: name === 'production' ? PRODUCTION : {} } });
  const { violations, errors } = validator.review(
    requestFor(subject, { namespace: name || undefined, ...fields }),
    context,
  );
  expect(errors).toEqual([]);
  expect(violations.map(({ action, policy, check }) => `${action} ${policy} ${check}`)).toEqual(expected);
});

test('every starter policy has a case that breaks it', () => {
  const broken = CASES.flatMap(([, , , expected]) => expected.map((line) => line.split(' ')[1]));
  expect(new Set(broken)).toEqual(new Set(validator.steps.map(({ name }) => name)));
});
