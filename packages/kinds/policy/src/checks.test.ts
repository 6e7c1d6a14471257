import { app, found, pod, policy, rule, validatorOf } from './validator.fixture.ts';

const digest = `@sha256:${'a'.repeat(64)}`;

describe('images', () => {
  const verdictOf = (images: object, image: string) =>
    validatorOf([policy({ images })]).create(pod({ containers: [{ ...app, image }] })).verdict === 'allowed';

  test.each([
    ['docker.io', 'busybox', true],
    ['docker.io/library', 'index.docker.io/busybox:1', true],
    ['docker.io/library', 'someone/busybox', false],
    ['reg.test', 'reg.test/team/app', true],
    ['reg.test', 'reg.test.other.test/app', false],
    ['reg.test', 'reg.test:5000/app', false],
    ['reg.test', 'other.test/reg.test/app', false],
    ['reg.test', 'reg.test', false],
    ['reg.test/team', 'reg.test/team-b/app', false],
    ['reg.test/team', 'reg.test/team/../other/app', false],
  ])('allowedRegistries [%s] and %s', (entry, image, passes) => {
    expect(verdictOf({ allowedRegistries: [entry] }, image)).toBe(passes);
  });

  test.each([
    ['app', false],
    ['reg.test:5000/app', false],
    ['app:latest', false],
    [`app:latest${digest}`, false],
    [`app${digest}`, true],
    ['app:latest-1', true],
  ])('forbiddenTags [latest] and %s', (image, passes) =>
    expect(verdictOf({ forbiddenTags: ['latest'] }, image)).toBe(passes),
  );

  test.each([
    [`app:1${digest}`, true],
    ['app:1', false],
    ['app@sha256:abc', false],
  ])('requireDigest and %s', (image, passes) => expect(verdictOf({ requireDigest: true }, image)).toBe(passes));

  test('every kind of container is judged, and image volumes', () => {
    const { violations } = validatorOf([policy({ images: { requireDigest: true } })]).create(
      pod({
        initContainers: [{ ...app, name: 'init' }],
        ephemeralContainers: [{ ...app, name: 'debug' }],
        volumes: [{ name: 'tmp' }, { name: 'model', image: { reference: 'model:1' } }],
      }),
    );
    expect(violations.map(({ field }) => field)).toEqual([
      'spec.initContainers[0].image',
      'spec.containers[0].image',
      'spec.ephemeralContainers[0].image',
      'spec.volumes[1].image.reference',
    ]);
    expect(violations[3]?.message).toBe(
      'volume "model" has the image "model:1", which has no digest; append @sha256:DIGEST',
    );
  });
});

test('requiredLabels takes a key such as constructor for plain data', () => {
  const { create } = validatorOf([policy({ requiredLabels: ['constructor'] })]);
  expect(found(create(pod({}, { labels: {} })))).toEqual(['requiredLabels']);
  expect(found(create(pod({}, { labels: { constructor: 'a' } })))).toEqual([]);
});

describe('immutable', () => {
  const changedFields = (path: string, before: object, after: object) => {
    const { update } = validatorOf([policy({ immutable: [path], match: { rules: [rule('', 'secrets')] } })]);
    const type = { apiVersion: 'v1', kind: 'Secret' };
    const outcome = update({ ...type, ...before }, { ...type, ...after });
    expect(JSON.stringify(outcome)).not.toContain('hidden');
    return outcome.violations.map(({ field }) => field);
  };
  const [a, b] = [
    { name: 'a', value: 1 },
    { name: 'b', value: 2 },
  ];

  test.each<[string, object, object, string[]]>([
    ['data.key', { data: { key: 'hidden1' } }, { data: { key: 'hidden2' } }, ['data.key']],
    ['data.key', { data: { key: 'hidden' } }, {}, ['data.key']],
    ['data.key', {}, { data: { key: 'hidden' } }, ['data.key']],
    ['data.key', { data: { key: null, other: 1 } }, { data: { other: 2 } }, []],
    ['.data', { data: { a: 1, b: 2 } }, { data: { b: 2, a: 1 } }, []],
    ['data["a.b"]', { data: { 'a.b': 1 } }, { data: { 'a.b': 2 } }, ['data["a.b"]']],
    ['data[*]', { data: { a: 1, b: 1 } }, { data: { a: 1, c: 1 } }, ['data.b', 'data.c']],
    [
      'metadata.labels.example.com/tier',
      { metadata: { labels: { 'example.com/tier': 'a' } } },
      {},
      ['metadata.labels["example.com/tier"]'],
    ],
    ['data.a.b', { data: { 'a.b': 1, a: 'x' } }, { data: { 'a.b': 2, a: 'y' } }, ['data["a.b"]']],
    ['on.a\\.io/os', { on: { 'a.io/os': 'x' } }, {}, ['on["a.io/os"]']],
    ['["a.b"].c', { 'a.b': { c: 1 } }, {}, ['["a.b"].c']],
    ['list.1.value', { list: [a, b] }, { list: [b, a] }, ['list[1].value']],
    ['list[*].value', { list: [a, b] }, { list: [b, a] }, []],
    ['list[*].value', { list: [a, b] }, { list: [{ ...b, value: 3 }, a] }, ['list[0].value']],
    ['list[1]', { list: [1, 2] }, { list: [0, 3] }, ['list[1]']],
    ['size', { size: 9007199254740993n }, { size: 9007199254740992n }, ['size']],
  ])('%s (%#)', (path, before, after, fields) => expect(changedFields(path, before, after)).toEqual(fields));

  test('a path through a list that leaves out [*] means every entry', () => {
    expect(changedFields('list.value', { list: [a] }, { list: [{ ...a, value: 5 }] })).toEqual(['list[0].value']);
  });
});
