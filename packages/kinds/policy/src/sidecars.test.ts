import { clone } from '@kube-usher/admission-types';
import { STATUS_ANNOTATION, type Mutation } from '@kube-usher/engine';
import { requestFor, type Container, type Pod } from '@kube-usher/kubernetes';
import { contextFor } from '@kube-usher/testing';
import { compileDefaulter, compileInjector } from '../../../catalog/src/catalog.fixture.ts';
import { meshSidecar } from './sidecars.fixture.ts';
import { app, configurationOf, document, exception, found, pod, policy, validatorOf } from './validator.fixture.ts';

const DIGEST = `sha256:${'a'.repeat(64)}`;
const TOKEN_PATH = '/var/run/secrets/kubernetes.io/serviceaccount';
const required = policy({ requiredSidecars: ['mesh'] });

/** The Pod after the injector and the defaulter, and then after `change`. */
function mutated(documents: readonly object[], change?: Change, original = pod({}, { labels: { app: 'web' } })): Pod {
  const configuration = configurationOf(documents);
  const engines = [
    compileInjector(configuration),
    compileDefaulter(configuration, { digestOf: () => ({ digest: DIGEST }) }),
  ];
  const result = clone(
    engines.reduce((object, engine) => {
      const outcome = engine.review(requestFor(object), contextFor()) as Mutation;
      return outcome.verdict === 'patched' ? outcome.object : object;
    }, original),
  );
  change?.(
    result.spec!.initContainers!.find(({ name }) => name === 'proxy')!,
    result,
  );
  return result;
}

type Change = (proxy: Container, whole: Pod) => unknown;
const set =
  (fields: object): Change =>
  (proxy) =>
    Object.assign(proxy, fields);
const volume =
  (name: string, source: object): Change =>
  (_, { spec }) =>
    (spec!.volumes = [...spec!.volumes!.filter((own) => own.name !== name), { name, ...source }]);
const mountToken =
  (source: object): Change =>
  (proxy, whole) => {
    proxy.volumeMounts!.push({ name: 'kube-api-access-x', mountPath: TOKEN_PATH, readOnly: true });
    volume('kube-api-access-x', source)(proxy, whole);
  };
const messagesOf = (documents: readonly object[], change?: Change) =>
  validatorOf([...documents, required])
    .create(mutated(documents, change))
    .violations.map(({ message }) => message);

describe('requiredSidecars', () => {
  test.each<[string, Change]>([
    ['as injected', () => undefined],
    ['without its status', (_, whole) => delete whole.metadata!.annotations],
    ['with other resources, which may be overridden', set({ resources: { limits: { cpu: '2', memory: '1Gi' } } })],
    [
      'with a tighter securityContext',
      set({ securityContext: { runAsNonRoot: true, capabilities: { drop: ['ALL'] } } }),
    ],
    [
      'with the token mount',
      mountToken({
        projected: { sources: [{ serviceAccountToken: {} }, { configMap: { name: 'kube-root-ca.crt' } }] },
      }),
    ],
    ["with the app's own value for a variable", (_, { spec }) => (spec!.containers![0]!.env![0]!.value = 'mine')],
  ])('passes a sidecar %s', (_, change) => expect(messagesOf([meshSidecar()], change)).toEqual([]));

  test.each<[string, Change]>([
    ['"proxy" differs in image', set({ image: 'reg.test/proxy:2' })],
    ['"proxy" has a digest that neither', set({ image: `reg.test/proxy:1@${DIGEST}` })],
    ['"proxy" also has command[0]', set({ command: ['sleep'] })],
    ['"proxy" also has args[0]', set({ args: ['--off'] })],
    ['"proxy" also has workingDir', set({ workingDir: '/logs' })],
    ['"proxy" also has stdin', set({ stdin: true })],
    ['"proxy" also has imagePullPolicy', set({ imagePullPolicy: 'Never' })],
    ['"proxy" also has terminationMessagePath', set({ terminationMessagePath: '/etc/proxy/config' })],
    ['"proxy" also has futureField', set({ futureField: 1 })],
    ['"proxy" also has envFrom[0]', set({ envFrom: [{ configMapRef: { name: 'mine' } }] })],
    ['"proxy" also has env[4]', (proxy) => proxy.env!.push({ name: 'LD_PRELOAD', value: '/logs/x.so' })],
    ['"proxy" repeats or reorders', (proxy) => proxy.env!.unshift({ name: 'APP', value: 'mine' })],
    ['"proxy" repeats or reorders', (proxy) => proxy.env!.reverse()],
    [
      '"proxy" also has env[2]',
      (proxy) => (proxy.env![2] = { name: 'EMPTY', valueFrom: { secretKeyRef: { name: 'mine' } } }),
    ],
    ['"proxy" also has volumeMounts[2]', (proxy) => proxy.volumeMounts!.push({ name: 'scratch', mountPath: '/bin' })],
    ['"proxy" also has volumeMounts[0]', (proxy) => (proxy.volumeMounts![0]!.subPath = 'other')],
    ['"proxy" also has volumeMounts[2]', mountToken({ configMap: { name: 'mine' } })],
    ['"proxy" also has volumeMounts[2]', mountToken({ projected: { sources: [{ secret: { name: 'mine' } }] } })],
    ['"proxy" also has livenessProbe.exec.command[0]', set({ livenessProbe: { exec: { command: ['sh'] } } })],
    [
      '"proxy" also has lifecycle.postStart.exec',
      (proxy) => (proxy.lifecycle!.postStart = { exec: { command: ['sh'] } }),
    ],
    [
      '"proxy" also has securityContext.capabilities.add[0]',
      set({ securityContext: { capabilities: { add: ['CHOWN'] } } }),
    ],
    ['"proxy" also has securityContext.runAsUser', set({ securityContext: { runAsUser: 0 } })],
    ['"proxy" lacks restartPolicy', set({ restartPolicy: undefined })],
    ['"proxy" starts too early', (_, { spec }) => spec!.initContainers!.reverse()],
    ['"proxy" is there twice', (proxy, { spec }) => (spec!.ephemeralContainers = [proxy])],
    [
      '"proxy" is missing from initContainers',
      (_, { spec }) => (spec!.ephemeralContainers = spec!.initContainers!.splice(1)),
    ],
    ['"settings" differs in configMap', volume('settings', { configMap: { name: 'mine' } })],
    ['"settings" also has configMap.optional', volume('settings', { configMap: { name: 'proxy', optional: true } })],
    ['"scratch" also has hostPath.path', volume('scratch', { hostPath: { path: '/' } })],
    ['"app" lacks env', (_, { spec }) => delete spec!.containers![0]!.env],
    ['at least 1024', (_, { metadata }) => (metadata!.annotations!['mesh.kube-usher.dev/port'] = '80')],
  ])('refuses: %s (%#)', (message, change) => {
    expect(messagesOf([meshSidecar()], change)).toEqual([expect.stringContaining(message)]);
  });

  test('neither an opt-out nor a forged status passes', () => {
    const { create } = validatorOf([meshSidecar(), required]);
    const optedOut = mutated([meshSidecar()], undefined, pod({}, { labels: { 'kube-usher.dev/inject': 'false' } }));
    for (const object of [optedOut, pod({}, mutated([meshSidecar()]).metadata)]) {
      expect(create(object)).toMatchObject({
        verdict: 'denied',
        message: expect.stringContaining('does not run the sidecar mesh'),
      });
    }
  });

  describe('a status cannot hide an app container from what the sidecar adds', () => {
    const log = document('Sidecar', 'log', {
      default: true,
      placement: 'container',
      template: 'spec: { containers: [{ name: log, image: "reg.test/log:1" }] }',
    });
    const lack = (name: string) => [expect.stringContaining(`"${name}" lacks env[HTTP_PROXY]`)];

    test.each(['mesh', 'log', 'unknown'])('as a part of %s', (name) => {
      const hide: Change = (_, { metadata, spec }) => {
        const status = JSON.parse(metadata!.annotations![STATUS_ANNOTATION]!);
        status.sidecars.push({ name, definition: '', rendered: '', added: ['/spec/containers/hidden'] });
        metadata!.annotations![STATUS_ANNOTATION] = JSON.stringify(status);
        spec!.containers!.push({ ...app, name: 'hidden' });
      };
      expect(messagesOf([meshSidecar(), log], hide)).toEqual(lack('hidden'));
    });

    test("under the name of another sidecar's container", () => {
      expect(messagesOf([meshSidecar(), log])).toEqual([]);
      expect(messagesOf([meshSidecar(), log], (_, { spec }) => (spec!.containers![1]!.image = app.image))).toEqual(
        lack('log'),
      );
    });
  });

  test("a new Pod must have the sidecar's labels and Pod-level fields, as the API server stores them", () => {
    const template = `
metadata: { labels: { mesh: "on" }, finalizers: [example.com/drain] }
spec: { hostPID: false, shareProcessNamespace: false, tolerations: [{ key: mesh, value: "" }] }`;
    const folder = [meshSidecar({ template })];
    const stored = pod(
      { shareProcessNamespace: false, tolerations: [{ key: 'mesh' }] },
      { labels: { mesh: 'mine' }, finalizers: ['example.com/drain'] },
    );
    const { create, update } = validatorOf([...folder, required]);
    expect(found(create(stored))).toEqual([]);
    expect(create(pod()).violations.map(({ field }) => field)).toEqual([
      'metadata.labels.mesh',
      'metadata.finalizers',
      'spec.shareProcessNamespace',
      'spec.tolerations',
    ]);
    expect(found(update(stored, pod()))).toEqual([]);
  });

  test('a status cannot record an override that is not allowed', () => {
    const lax = meshSidecar({ overridable: ['command'] });
    const object = mutated(
      [lax],
      undefined,
      pod({ containers: [app, { name: 'proxy', image: 'auto', command: ['sleep'] }] }),
    );
    expect(validatorOf([lax, required]).create(object).verdict).toBe('allowed');
    expect(validatorOf([meshSidecar(), required]).create(object)).toMatchObject({
      message: expect.stringContaining('Remove command'),
    });
  });

  test('resources that may not be overridden grow only by what a LimitRange filled in', () => {
    const fixed = [meshSidecar({ overridable: [] })];
    const grow = set({ resources: { limits: { cpu: '500m', memory: '1Gi' }, requests: { cpu: '500m' } } });
    expect(messagesOf(fixed, grow)).toEqual([expect.stringContaining('also has resources.limits.memory')]);
    const filled: Change = (proxy, whole) => {
      whole.metadata!.annotations!['kubernetes.io/limit-ranger'] =
        'LimitRanger plugin set: memory limit for init container proxy';
      grow(proxy, whole);
    };
    expect(messagesOf(fixed, filled)).toEqual([]);
  });

  test("what the folder's Defaults add passes, where they match and with their own values", () => {
    const spec = {
      resources: { requests: { memory: '64Mi' } },
      pinDigests: { registries: ['reg.test'] },
      set: { allContainers: { env: [{ name: 'TZ', value: 'UTC' }], securityContext: { runAsGroup: 3000 } } },
    };
    const folder = [meshSidecar({ overridable: [] }), document('Defaults', 'd', spec)];
    expect(mutated(folder).spec!.initContainers![1]!.image).toContain(DIGEST);
    expect(messagesOf(folder)).toEqual([]);
    expect(messagesOf(folder, (proxy) => (proxy.env![0]!.value = 'mine'))).toEqual([
      expect.stringContaining('also has env[0]'),
    ]);

    const elsewhere = document('Defaults', 'd', {
      ...spec,
      match: { objectSelector: { matchLabels: { app: 'other' } } },
    });
    const outcome = validatorOf([folder[0]!, elsewhere, required]).create(mutated(folder));
    expect(found(outcome)).toEqual(['requiredSidecars:net', 'requiredSidecars:proxy']);
  });

  test("a running Pod may be relabelled, but its sidecar's image may not be swapped", () => {
    const { update } = validatorOf([meshSidecar(), required]);
    const after = (change: Change) => found(update(mutated([meshSidecar()]), mutated([meshSidecar()], change)));
    expect(after((_, { metadata }) => (metadata!.labels!.app = 'quarantined'))).toEqual([]);
    expect(after(set({ image: 'reg.test/proxy:2' }))).toEqual(['requiredSidecars:proxy']);
    expect(found(update(pod(), pod({ containers: [{ ...app, image: 'reg.test/app:2' }] })))).toEqual([]);
  });
});

describe('an exception for a sidecar', () => {
  const { create } = validatorOf([
    meshSidecar(),
    policy({ podSecurity: { level: 'baseline' } }),
    exception({ sidecar: 'mesh' }),
  ]);
  const left = (change?: Change) => found(create(mutated([meshSidecar()], change)));
  const admin = { capabilities: { add: ['NET_ADMIN'] } };

  test("excuses the sidecar's containers and its volume, and not the app", () => {
    expect(left()).toEqual([]);
    expect(left((_, { spec }) => (spec!.containers![0]!.securityContext = admin))).toEqual([
      'capabilities_baseline:app',
    ]);
    expect(left((_, { spec }) => (spec!.hostPID = true))).toEqual(['hostNamespaces']);
    expect(left((_, { spec }) => (spec!.containers![0]!.volumeMounts = [{ name: 'logs' }]))).toEqual([
      'hostPathVolumes',
    ]);
  });

  test("does not excuse a user's container of that name, or one that was changed", () => {
    const lookAlike = { name: 'net', image: 'reg.test/net:1', securityContext: admin };
    for (const list of ['initContainers', 'containers', 'ephemeralContainers']) {
      expect(found(create(pod({ [list]: [lookAlike] })))).toEqual(['capabilities_baseline:net']);
    }
    expect(left((_, { spec }) => (spec!.initContainers![0]!.command = ['sh']))).toEqual(['capabilities_baseline:net']);
    expect(left(volume('logs', { hostPath: { path: '/' } }))).toContain('hostPathVolumes');
  });
});

test('templates are not read unless a document names a sidecar', () => {
  const unreadable = document('Sidecar', 'mesh', { templateFile: 'absent.hbs' });
  expect(validatorOf([unreadable, policy({ requiredLabels: ['a'] })]).engine.steps).toHaveLength(1);
  expect(() => validatorOf([unreadable, required])).toThrow('absent.hbs');
});
