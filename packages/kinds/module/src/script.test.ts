import { documentOf, load, podNamed } from './modules.fixture.ts';

const script = (body) => `export default function (request: any, context: any) {\n${body}\n}`;
const one = (text, spec = {}) => load([documentOf('m', { file: 'm.ts', ...spec })], { 'm.ts': text });

test('mutators chain in order of name, are diffed once, and leave the request and mirror Pods alone', async () => {
  const review = await load(
    [
      documentOf('b', { file: 'b.ts', mutating: true, match: { objectSelector: { matchLabels: { a: '1' } } } }),
      documentOf('a', { file: 'a.ts', mutating: true, settings: { a: '1' } }),
    ],
    {
      'a.ts': script('request.object.metadata.labels = context.settings; return request.object;'),
      'b.ts': script(`return context.patch([{ op: 'add', path: '/metadata/labels/b', value: '2' }]);`),
    },
  );
  const pod = podNamed('p');
  expect((await review(pod)).patch).toEqual([{ op: 'add', path: '/metadata/labels', value: { a: '1', b: '2' } }]);
  expect(pod).toEqual(podNamed('p'));
  const mirror = { ...pod, metadata: { annotations: { 'kubernetes.io/config.mirror': 'x' } } };
  expect((await review(mirror)).verdict).toBe('allowed');
});

test('denials join those of policies, which a failing module cannot undo', async () => {
  const review = await load(
    [
      documentOf('a', { file: 'a.ts' }),
      documentOf('b', { file: 'b.ts' }),
      documentOf('p', { podSecurity: { level: 'baseline' } }, 'Policy'),
    ],
    { 'a.ts': script(`return context.deny('no');`), 'b.ts': script('throw 1;') },
  );
  const pod = podNamed('p');
  const result = await review({ ...pod, spec: { ...pod.spec, hostPID: true } });
  expect(result.message).toMatch(/^3 problems:\n- Policy\/p .*\n- Module\/a: no\n- Module\/b failed: it threw$/);
  expect(result.violations.map(({ policy }) => policy)).toEqual(['p', 'a']);
});

test('a Pod that already violates can lose its finalizer, and cannot change its spec', async () => {
  const review = await one(script(`return context.deny('no');`));
  const update = { operation: 'UPDATE', oldObject: { ...podNamed('p'), metadata: { name: 'p', finalizers: ['x/y'] } } };
  expect((await review(podNamed('p'), update)).verdict).toBe('allowed');
  expect((await review({ ...podNamed('p'), spec: {} }, update)).verdict).toBe('denied');
});

test.each([
  ['throw new Error(JSON.stringify(request));', /^Module\/m failed: it threw at m.ts:2$/],
  ['return { allowed: false };', /it must return/],
  ['return;', /it must return/],
  ['request.object.spec = {}; return request.object;', /is not mutating/],
  [`return context.patch([{ op: 'remove', path: '/x/y' }]);`, /its patch does not apply$/],
  ['return new Promise(() => {});', /no answer/],
])('%s is a failure', async (body, message) => {
  await expect((await one(script(body), { timeoutSeconds: 1 }))(podNamed('p'))).rejects.toThrow(message);
});

test.each([
  [
    `import type { A } from 'a';\nimport { b } from './b.ts';\nexport default b;`,
    /m.ts:2: Module\/m: it imports a value/,
  ],
  ['\ufeff\r\n\r\nconst = 1;', /m.ts:3: Module\/m: Unexpected token/],
  ['let a;\nlet a;', /m.ts:2: .*already been declared/],
  ['export const a = 1;', /m.ts:1: Module\/m: it has no handler/],
  [`export function validateSettings() { throw new Error('bad'); }\nexport default () => {};`, /spec.settings: bad/],
])('%j is refused at load', async (text, message) => {
  await expect(one(text)).rejects.toThrow(message);
});

test('an .mjs file can await at its top level, and answer later', async () => {
  const text = `const word = await 'no';\nconst handler = async (_, { deny }) => deny(word, { code: 422 });\nexport { handler as default };`;
  const review = await load([documentOf('m', { file: 'm.mjs' })], { 'm.mjs': text });
  expect(await review(podNamed('p'))).toMatchObject({ verdict: 'denied', message: 'Module/m: no', code: 422 });
});
