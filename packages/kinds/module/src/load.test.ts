import { documentOf, load, podNamed } from './modules.fixture.ts';

const FILES = {
  'deny.mjs': `export default (_, { deny }) => deny('no');`,
  'label.mjs': `export default ({ object }) => ({ ...object, metadata: { ...object.metadata, labels: { a: '1' } } });`,
};
const one = (spec) => load([documentOf('m', { file: 'deny.mjs', ...spec })], FILES);

test.each([true, false])('a condition that cannot be evaluated denies (mutating: %s)', async (mutating) => {
  const review = await one({ mutating, match: { matchConditions: [{ name: 'c', expression: 'object.absent == 1' }] } });
  expect(await review(podNamed('p'))).toMatchObject({
    verdict: 'denied',
    message: expect.stringMatching(/^Module\/m.*absent/),
  });
});

test('another version of a matched resource is no way round a validator, and a mutator warns of it', async () => {
  const match = {
    rules: [{ apiGroups: ['a.dev'], apiVersions: ['v1'], resources: ['widgets'], operations: ['CREATE'] }],
  };
  const widget = { apiVersion: 'a.dev/v2', kind: 'Widget', metadata: { name: 'w' } };
  const wide = { rules: [{ ...match.rules[0], apiVersions: ['v2'] }] };
  const documents = (mutating) => [
    documentOf('m', { file: 'deny.mjs', mutating, match }),
    documentOf('n', { file: 'allow.mjs', mutating, match: wide }),
  ];
  const files = { ...FILES, 'allow.mjs': 'export default (_, { allow }) => allow();' };
  expect((await (await load(documents(false), files))(widget)).message).toMatch(
    /^Module\/m .*send the object as a.dev\/v1/,
  );
  expect(await (await load(documents(true), files))(widget)).toMatchObject({
    verdict: 'allowed',
    warnings: [expect.stringMatching(/^Module\/m: not applied/)],
  });
});

test('each module explains whether it applied, and what it set', async () => {
  const review = await load(
    [
      documentOf('a', { file: 'label.mjs', mutating: true }),
      documentOf('b', { file: 'deny.mjs', mutating: true, match: { objectSelector: { matchLabels: { a: '2' } } } }),
    ],
    FILES,
  );
  const steps = [];
  await review(podNamed('p'), {}, (step) => steps.push(step));
  expect(steps).toEqual([
    { document: 'Module/a', type: 'matched', detail: 'its match holds' },
    { document: 'Module/a', type: 'field', detail: 'metadata.labels' },
    { document: 'Module/b', type: 'skipped', detail: "the object's labels do not match a=2" },
  ]);
});

test('the problems of all the modules are listed at once', async () => {
  const loading = load([documentOf('a', { file: 'a.wasm' }), documentOf('b', { file: 'b.mjs' })], {
    'b.mjs': 'export {};',
  });
  await expect(loading).rejects.toThrow(/a\.wasm[^]*Module\/b: it has no handler/);
});
