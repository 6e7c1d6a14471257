import { admit, podWith, ruleFor } from './defaults.fixture.ts';

const secured = (securityContext) => ({ securityContext });
const RUNTIME_DEFAULT = { seccompProfile: { type: 'RuntimeDefault' } };

describe('dropCapabilities', () => {
  const capabilitiesAfter = (capabilities, dropCapabilities = ['BPF']) =>
    admit({ dropCapabilities }, podWith(secured({ capabilities }))).app.securityContext.capabilities;

  test.each([
    [undefined, { drop: ['BPF'] }],
    [{ add: ['NET_ADMIN', 'SYS_TIME'] }, { add: ['NET_ADMIN', 'SYS_TIME'], drop: ['BPF'] }],
    [{ drop: ['CHOWN'] }, { drop: ['CHOWN', 'BPF'] }],
    [{ drop: ['BPF'] }, { drop: ['BPF'] }],
    [{ add: ['BPF'] }, { add: ['BPF'] }],
    [{ add: ['cap_bpf'] }, { add: ['cap_bpf'] }],
    [{ add: ['ALL'] }, { add: ['ALL'] }],
  ])('%j', (capabilities, expected) => expect(capabilitiesAfter(capabilities)).toEqual(expected));

  test('ALL keeps what the container adds by name', () => {
    expect(capabilitiesAfter({ add: ['CHOWN'] }, ['ALL'])).toEqual({ add: ['CHOWN'], drop: ['ALL'] });
  });

  test.each([{ os: { name: 'windows' } }, { nodeSelector: { 'kubernetes.io/os': 'windows' } }])(
    'not with %j',
    (spec) => {
      const set = { spec: secured(RUNTIME_DEFAULT), allContainers: secured({ readOnlyRootFilesystem: true }) };
      expect(admit({ dropCapabilities: ['BPF'], set }, podWith({}, spec)).verdict).toBe('allowed');
    },
  );
});

describe('set', () => {
  test("merges lists by Kubernetes' keys, and the user's entries win", () => {
    const spot = { key: 'spot', operator: 'Exists' };
    const set = {
      spec: { tolerations: [{ ...spot, effect: '' }], imagePullSecrets: [{ name: 'own' }, { name: 'shared' }] },
      allContainers: {
        env: [
          { name: 'A', value: 'default' },
          { name: 'B', value: 2 },
        ],
      },
    };
    const pod = podWith({ env: [{ name: 'A', value: 'own' }] }, { imagePullSecrets: [{ name: 'own' }] });
    const { stored, app, fields } = admit({ set }, pod);
    expect(stored.spec).toMatchObject({ tolerations: [spot], imagePullSecrets: [{ name: 'own' }, { name: 'shared' }] });
    expect(app.env).toEqual([
      { name: 'B', value: '2' },
      { name: 'A', value: 'own' },
    ]);
    expect(fields).toEqual(['spec.tolerations[0]', 'spec.imagePullSecrets[shared]', 'spec.containers[app].env[B]']);
  });

  test('a named container is filled, before allContainers, and never added', () => {
    const containers = [
      { name: 'app', workingDir: '/named' },
      { name: 'absent', workingDir: '/x' },
    ];
    const { stored } = admit(
      { set: { spec: { containers }, allContainers: { workingDir: '/all', tty: true } } },
      podWith(),
    );
    expect(stored.spec.containers).toEqual([{ name: 'app', image: 'reg.test/app:1', workingDir: '/named', tty: true }]);
  });

  test('a priority class takes the place of the priority that the plugin worked out without it', () => {
    const pod = podWith({}, { priority: 0, preemptionPolicy: 'PreemptLowerPriority' });
    expect(admit({ set: { spec: { priorityClassName: 'batch' } } }, pod).stored).toEqual(
      podWith({}, { priorityClassName: 'batch' }),
    );
  });

  test.each([
    [secured({ runAsUser: 1 }), {}, secured({ runAsUser: 2 }), 'the Pod sets it for all its containers'],
    [secured(RUNTIME_DEFAULT), {}, secured({ seccompProfile: { type: 'Unconfined' } }), 'the Pod sets it'],
    [secured({ allowPrivilegeEscalation: false }), secured({ privileged: true }), {}, 'is privileged'],
    [
      secured({ allowPrivilegeEscalation: false }),
      secured({ capabilities: { add: ['CAP_SYS_ADMIN'] } }),
      {},
      'SYS_ADMIN',
    ],
    [secured({ runAsNonRoot: true }), secured({ runAsUser: 0 }), {}, 'asks to run as root'],
    [secured({ runAsNonRoot: true }), {}, secured({ runAsUser: 0 }), 'asks to run as root'],
    [{ volumeMounts: [{ name: 'absent', mountPath: '/x' }] }, {}, {}, 'lacks a volume'],
  ])('a container is spared %j', (allContainers, container, spec, why) => {
    const { verdict, skips } = admit({ set: { allContainers } }, podWith(container, spec));
    expect([verdict, skips]).toEqual(['allowed', [expect.stringContaining(why)]]);
    const volumes = [{ name: 'absent', emptyDir: {} }];
    expect(admit({ set: { allContainers } }, podWith({}, { volumes })).app).toMatchObject(allContainers);
  });

  test.each([
    [secured({ runAsNonRoot: true }), secured({ runAsUser: 0 }), {}],
    [{ hostUsers: false }, {}, { hostNetwork: true }],
    [{ shareProcessNamespace: true }, {}, { hostPID: true }],
    [{ nodeSelector: { 'kubernetes.io/os': 'linux' } }, {}, { os: { name: 'windows' } }],
  ])('a Pod is spared %j', (addition, container, spec) => {
    expect(admit({ set: { spec: addition } }, podWith(container, spec)).verdict).toBe('allowed');
    expect(admit({ set: { spec: addition } }, podWith()).stored.spec).toMatchObject(addition);
  });

  test('a field that is held back does not take its neighbours with it', () => {
    const allContainers = secured({ allowPrivilegeEscalation: false, readOnlyRootFilesystem: true });
    const { app } = admit({ set: { allContainers } }, podWith(secured({ privileged: true })));
    expect(app.securityContext).toEqual({ privileged: true, readOnlyRootFilesystem: true });
  });
});

describe('other kinds', () => {
  const workloads = { rules: [ruleFor('apps', '*', ['*']), ruleFor('batch', 'jobs', ['*'])] };
  const set = { spec: { minReadySeconds: 5, template: { metadata: { labels: { a: 'b' } } } } };
  const workload = (apiVersion, kind, metadata = {}) => ({ apiVersion, kind, metadata, spec: { template: {} } });

  test('are left alone unless rules ask', () => {
    expect(admit({ labels: { a: 'b' } }, workload('apps/v1', 'Deployment')).verdict).toBe('allowed');
  });

  test("get a template's values in a Pod's types", () => {
    const numbered = { spec: { template: { metadata: { labels: { version: 2 } } } } };
    const { stored } = admit({ match: workloads, set: numbered }, workload('apps/v1', 'Deployment'));
    expect(stored.spec.template.metadata.labels).toEqual({ version: '2' });
  });

  test('take any top-level field', () => {
    const spec = { match: { rules: [ruleFor('', 'serviceaccounts')] }, set: { automountServiceAccountToken: false } };
    const { stored } = admit(spec, { apiVersion: 'v1', kind: 'ServiceAccount' });
    expect(stored.automountServiceAccountToken).toBe(false);
  });

  test("a template is filled, unless it is a controller's or can no longer change", () => {
    const fieldsFor = (object, request) => admit({ match: workloads, set }, object, { request }).fields;
    const owned = workload('apps/v1', 'ReplicaSet', { ownerReferences: [{ controller: true }] });
    const job = workload('batch/v1', 'Job');
    expect(fieldsFor(job)).toEqual(['spec.minReadySeconds', 'spec.template.metadata.labels.a']);
    expect(fieldsFor(owned)).toEqual(['spec.minReadySeconds']);
    expect(fieldsFor(job, { operation: 'UPDATE', oldObject: job })).toEqual(['spec.minReadySeconds']);
  });
});
