import { requestFor } from '@kube-usher/kubernetes';
import { contextFor } from '@kube-usher/testing';
import { compileInjector } from '../../../catalog/src/catalog.fixture.ts';
import {
  app,
  configurationOf,
  deployment,
  document,
  exception,
  found,
  pod,
  policy,
  rule,
  validatorOf,
} from './validator.fixture.ts';

const probes = (forEachContainer, fields = {}) =>
  policy({
    validations: [
      {
        name: 'probes',
        forEachContainer,
        expression: 'has(container.readinessProbe)',
        message: 'add a readinessProbe',
      },
    ],
    ...fields,
  });
const named = (name, fields = {}) => ({ ...app, name, ...fields });
const ready = { readinessProbe: { tcpSocket: { port: 80 } } };
const everyType = pod({
  initContainers: [named('setup'), named('proxy', { restartPolicy: 'Always' })],
  containers: [named('good', ready), named('app')],
  ephemeralContainers: [named('debug')],
});

test('a finding names the container and its field', () => {
  expect(validatorOf([probes(['app'])]).create(everyType)).toMatchObject({
    message: 'Policy/p [probes]: container "app": add a readinessProbe',
    violations: [{ container: 'app', field: 'spec.containers[1]' }],
  });
});

test.each([
  [true, ['setup', 'proxy', 'app', 'debug']],
  [
    ['app', 'sidecar'],
    ['proxy', 'app'],
  ],
  [
    ['init', 'ephemeral'],
    ['setup', 'debug'],
  ],
])('forEachContainer: %j judges %j', (types, names) => {
  expect(found(validatorOf([probes(types)]).create(everyType))).toEqual(names.map((name) => `probes:${name}`));
});

test("it can use variables and the object, in its message too, and an error is one container's", () => {
  const { create } = validatorOf([
    policy({
      variables: [{ name: 'prefix', expression: "'reg.test/' + object.metadata.name" }],
      validations: [
        {
          forEachContainer: true,
          expression: 'container.image.startsWith(variables.prefix)',
          messageExpression: "container.image + ' is not under ' + variables.prefix",
        },
      ],
    }),
  ]);
  expect(create(pod({ containers: [named('a', { image: 'reg.test/web:1' }), app, { name: 'bare' }] }))).toMatchObject({
    violations: [{ message: 'container "app": reg.test/app:1 is not under reg.test/web' }],
    errors: [{ container: 'bare', message: expect.stringContaining('no such key: image') }],
  });
});

test('an exception for a container covers that one alone', () => {
  const { create } = validatorOf([
    probes(['app', 'sidecar']),
    exception({ namespaces: ['shop'], containers: ['proxy'] }),
  ]);
  expect(found(create(everyType))).toEqual(['probes:app']);
});

test("an exception for a sidecar covers the injected one, and not the app's container of its name", () => {
  const template = 'spec: { containers: [{ name: logs, image: "reg.test/logs:1" }] }';
  const sidecar = document('Sidecar', 'logs', { default: true, template });
  const namespace = { metadata: { name: 'shop', labels: { 'sidecar-injection': 'enabled' } } };
  const { create } = validatorOf([
    sidecar,
    probes(['app', 'sidecar']),
    exception({ sidecar: 'logs', checks: ['probes'] }),
  ]);
  const own = pod({ containers: [named('app', ready)] });
  const { object } = compileInjector(configurationOf([sidecar])).review(requestFor(own), contextFor(namespace));
  expect(create(object, {}, namespace)).toMatchObject({ verdict: 'allowed', reason: 'excused' });
  expect(found(create(pod({ containers: [named('logs')] }), {}, namespace))).toEqual(['probes:logs']);
});

test("a workload's template is judged, less its placeholders", () => {
  const { create } = validatorOf([probes(true, { match: { rules: [rule('apps', 'deployments')] } })]);
  expect(create(deployment({ containers: [{ name: 'proxy', image: 'auto' }, app] })).violations).toMatchObject([
    { container: 'app', field: 'spec.template.spec.containers[1]' },
  ]);
});

test('a rule for pods reaches a debug container, which alone is judged afresh', () => {
  const { update } = validatorOf([probes(true, { match: { rules: [rule('', 'pods')] } })]);
  const debugged = pod({ ephemeralContainers: [named('debug')] });
  expect(found(update(pod(), debugged, { subResource: 'ephemeralcontainers' }))).toEqual(['probes:debug']);
});

test.each([
  [probes(undefined), "undeclared reference to 'container'"],
  [probes(['regular']), 'forEachContainer: must be true, or a list of app, sidecar, init, ephemeral'],
  [probes(true, { match: { rules: [rule('', 'services')] } }), 'validations[0].forEachContainer: never applies'],
])('a mistake is refused at load (%#)', (given, message) => expect(() => validatorOf([given])).toThrow(message));
