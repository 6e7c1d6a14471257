import { admit, limitRange, podWith } from './defaults.fixture.ts';

const DEFAULTS = { resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } } };
const memory = (request, limit) => ({
  ...(request !== undefined && { requests: { memory: request } }),
  ...(limit !== undefined && { limits: { memory: limit } }),
});

test.each([
  [memory(), memory('128Mi', '512Mi')],
  [memory('1Gi'), memory('1Gi', '1Gi')],
  [memory(undefined, '32Mi'), memory('32Mi', '32Mi')],
  [memory('0'), memory('0', '512Mi')],
  [memory(undefined, '0'), memory('0', '0')],
  [memory('1.5Gi'), memory('1.5Gi', '1.5Gi')],
  [memory('2e3'), memory('2e3', '512Mi')],
  [memory('536870912'), memory('536870912', '512Mi')],
  [memory('536870913'), memory('536870913', '536870913')],
  [memory(undefined, '134M'), memory('134M', '134M')],
  [memory(undefined, '135M'), memory('128Mi', '135M')],
  [memory(1e9), memory(1e9, '1000000000')],
  [memory('2Gi', '1Gi'), memory('2Gi', '1Gi')],
])('only the defaulted side moves: %j', (resources, expected) => {
  expect(admit({ resources: memory('128Mi', '512Mi') }, podWith({ resources })).app.resources).toEqual(expected);
});

test('defaults go per container and per key, to init containers too', () => {
  const pod = podWith(
    { resources: { requests: { cpu: '0' } } },
    { initContainers: [{ name: 'init', resources: null }] },
  );
  const { app, stored } = admit(DEFAULTS, pod);
  expect(app.resources).toEqual({ requests: { cpu: '0', memory: '128Mi' }, limits: { memory: '512Mi' } });
  expect(stored.spec.initContainers[0].resources).toEqual(DEFAULTS.resources);
});

test('between two documents, the later one gives way', () => {
  const [request, limit] = [{ resources: memory('1Gi') }, { resources: memory(undefined, '64Mi') }];
  expect(admit([request, limit], podWith()).app.resources).toEqual(memory('1Gi', '1Gi'));
  expect(admit([limit, request], podWith()).app.resources).toEqual(memory('64Mi', '64Mi'));
});

test('a Guaranteed Pod stays so', () => {
  const pod = podWith({ resources: { limits: { cpu: '1', memory: '1Gi' } } });
  expect(admit(DEFAULTS, pod).verdict).toBe('allowed');
});

test('a resource that the Pod itself names is left alone', () => {
  const { app, skips } = admit(DEFAULTS, podWith({}, { resources: memory(undefined, '64Mi') }));
  expect(app.resources).toEqual({ requests: { cpu: '100m' } });
  expect(skips).toEqual([
    "spec.containers[app].resources: no default for memory, as the Pod's own spec.resources names it",
  ]);
});

test('an extended resource gets equal sides, or none', () => {
  const spec = { resources: { requests: { 'a.test/gpu': 1 } } };
  const gpu = { 'a.test/gpu': '1' };
  expect(admit(spec, podWith()).app.resources).toEqual({ requests: gpu, limits: gpu });
  expect(admit(spec, podWith({ resources: { limits: { 'a.test/gpu': '4' } } })).verdict).toBe('allowed');
});

test('huge pages go only to a container that has cpu or memory, from whichever document', () => {
  const pages = { resources: { limits: { 'hugepages-2Mi': '4Mi' } } };
  expect(admit(pages, podWith()).verdict).toBe('allowed');
  expect(admit([pages, DEFAULTS], podWith()).app.resources.requests['hugepages-2Mi']).toBe('4Mi');
});

test('resources under set follow the same rules', () => {
  const set = { spec: { containers: [{ name: 'app', resources: memory(undefined, '64Mi') }] } };
  expect(admit({ ...DEFAULTS, set }, podWith({ resources: memory('100Mi') })).app.resources.limits.memory).toBe(
    '100Mi',
  );
});

describe('under a LimitRange', () => {
  const under = (item, pod = podWith(), spec = DEFAULTS) => admit(spec, pod, { others: [limitRange(item)] });

  test("a default moves inside a container's bounds", () => {
    const { app } = under({ type: 'Container', min: { cpu: '250m' }, max: { memory: '256Mi' } });
    expect(app.resources).toEqual({ requests: { cpu: '250m', memory: '128Mi' }, limits: { memory: '256Mi' } });
  });

  test('a ratio raises our request, or else lowers our limit', () => {
    const item = { type: 'Container', maxLimitRequestRatio: { memory: 2 } };
    expect(under(item).app.resources).toMatchObject(memory(String(256 * 2 ** 20), '512Mi'));
    expect(under(item, podWith({ resources: memory('1M') })).app.resources).toMatchObject(memory('1M', '2000000'));
  });

  test('a request stays below the limit that LimitRanger will add', () => {
    const { app } = under({ type: 'Container', default: { cpu: '50m' } });
    expect(app.resources.requests.cpu).toBe('50m');
  });

  test("a Pod's maximum costs the limits first, and then the requests, with a warning", () => {
    const pod = podWith({ resources: memory('100Mi', '900Mi') });
    pod.spec.containers.push({ name: 'other' });
    const item = { type: 'Pod', max: { memory: '1Gi' } };
    const tight = under(item, pod);
    expect(tight.stored.spec.containers[1].resources).toEqual({ requests: { cpu: '100m', memory: '128Mi' } });
    expect(tight.warnings).toEqual(['Defaults/a: memory gets no default limit, as the Pod would break its LimitRange']);

    const full = under(item, pod, { resources: memory('1Gi') });
    expect(full).toMatchObject({ verdict: 'allowed', events: [{ document: 'Defaults/a', event: 'over-limit-range' }] });
  });

  test('an init container that runs alone does not add to the sum', () => {
    const item = { type: 'Pod', max: { memory: '512Mi' } };
    expect(under(item, podWith({}, { initContainers: [{ name: 'init' }] })).app.resources.limits).toBeDefined();
    const sidecar = { name: 'init', restartPolicy: 'Always' };
    expect(under(item, podWith({}, { initContainers: [sidecar] })).app.resources.limits).toBeUndefined();
  });

  test("another namespace's does not count, and a look-up replaces the documents", () => {
    const item = { type: 'Container', max: { memory: '256Mi' } };
    expect(under(item, podWith({}, {}, { namespace: 'other' })).app.resources).toEqual(DEFAULTS.resources);
    const lookups = { limitRangesOf: () => [] };
    expect(admit(DEFAULTS, podWith(), { others: [limitRange(item)], lookups }).app.resources).toEqual(
      DEFAULTS.resources,
    );
  });

  describe('an injected container waits for LimitRanger', () => {
    const injected = (resources, annotations = {}) =>
      podWith(
        { resources: memory('1Gi', '1Gi') },
        { initContainers: [{ name: 'proxy', resources }] },
        { annotations: { 'kube-usher.dev/status': '{}', ...annotations } },
      );
    const proxyOf = ({ stored }) => stored.spec.initContainers[0].resources;
    const item = { type: 'Container', max: { memory: '2Gi' } };

    test('when the LimitRange is known', () => {
      const outcome = under(item, injected({}));
      expect(proxyOf(outcome)).toEqual({});
      expect(outcome.app.resources.requests.cpu).toBe('100m');
    });

    test("when the plugin's annotation shows one", () => {
      const annotations = { 'kubernetes.io/limit-ranger': 'LimitRanger plugin set: memory limit for container app' };
      expect(proxyOf(admit(DEFAULTS, injected({}, annotations)))).toEqual({});
    });

    test('and no longer than that', () => {
      expect(proxyOf(under(item, injected(memory('2Gi', '2Gi')))).requests.cpu).toBe('100m');
      expect(proxyOf(admit(DEFAULTS, injected({})))).toEqual(DEFAULTS.resources);
    });
  });
});
