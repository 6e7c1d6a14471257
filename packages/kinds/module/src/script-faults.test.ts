import { contextFor, reviewFor, temporaryFolder } from '@kube-usher/testing';
import { readFileSync } from 'node:fs';
import { documentOf, load, podNamed } from './modules.fixture.ts';
import { loadScript } from './script.ts';

const folder = temporaryFolder();
const runners = [];
afterEach(() => runners.splice(0).forEach((runner) => runner.close()));
afterAll(() => folder.remove());

/** The handler notes each run in a file, and then runs the Pod's `code`. */
async function start(spec = {}) {
  const log = folder.write('runs', '');
  const text = `const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
export default async ({ object }, context) => {
  process.getBuiltinModule('fs').appendFileSync(${JSON.stringify(log)}, object.metadata.name + ' ');
  return (await eval('(async () => {' + object.code + '})()')) ?? context.deny(object.metadata.name);
};`;
  const source = { id: 'Module/m', file: 'm.mjs', bytes: Buffer.from(text), settings: {}, options: {} };
  const runner = await loadScript({ ...source, spec: { file: 'm.mjs', mutating: true, ...spec } });
  runners.push(runner);
  const run = (name, code = '', fields = {}, context = contextFor()) =>
    runner.run(reviewFor({ ...podNamed(name), code, ...fields }).request, context);
  const outcome = (...args) => run(...args).then(({ denial }) => denial.message, String);
  return { run, outcome, runs: () => readFileSync(log, 'utf8').trim().split(' ') };
}

test.each([
  ['for (;;);', /ran for more than 2 s/],
  ['await sleep(1); for (;;) await null;', /ran for more than 2 s/],
  ['return { get verdict() { for (;;); } };', /ran for more than 2 s/],
  ['setTimeout(() => { throw new Error("secret"); }); await sleep(9000);', /failed: it threw( at m.mjs:\d+)?$/],
  ['Promise.reject(new Error("secret"));', /failed: it threw( at m.mjs:\d+)?$/],
  ['process.exit(0);', /process.exit/],
  ['const f = () => f() + 1; f();', /it threw/],
  ['for (const a = []; ; ) a.push(1);', /out of memory|ran for more/],
  ['for (const a = []; ; ) a.push(Buffer.alloc(1e6, 1));', /out of memory|ran for more/],
])('%s fails its own review, and no other', async (code, message) => {
  const { outcome, runs } = await start({ timeoutSeconds: 2 });
  const all = [outcome('before'), outcome('awaits', 'await sleep(100)'), outcome('bad', code), outcome('after')];
  expect(await Promise.all(all)).toEqual(['before', 'awaits', expect.stringMatching(message), 'after']);
  expect(runs().filter((name) => name === 'before' || name === 'after')).toEqual(['before', 'after']);
});

test('more loops than there are processes hold up no other review', async () => {
  const { outcome } = await start();
  let ended = 0;
  const context = { signal: new AbortController().signal };
  const good = ['a', 'b', 'c', 'd'].map((name) => {
    outcome('bad', 'await sleep(5); for (;;);', {}, context).then(() => ended++);
    return outcome(name, 'await sleep(100)', {}, context);
  });
  expect([(await Promise.all(good)).join(''), ended]).toEqual(['abcd', 0]);
});

test('the signal, the Namespace and large integers reach the handler', async () => {
  const { run, outcome } = await start();
  const code = `await new Promise((done) => context.signal.addEventListener('abort', done));
    return context.deny(context.namespace.metadata.name);`;
  await run('warm');
  const context = { signal: AbortSignal.timeout(500), namespace: { metadata: { name: 'shop' } } };
  expect(await outcome('p', code, {}, context)).toBe('shop');
  const { object } = await run('p', 'object.big += 1n; return object;', { big: 2n ** 60n });
  expect(object.big).toBe(2n ** 60n + 1n);
});

test('an object past the limit is denied with it', async () => {
  const { outcome } = await start();
  expect(await outcome('p', '', { list: Array(99_900).fill(0) })).toBe('p');
  expect(await outcome('p', '', { list: Array(100_000).fill(0) })).toMatch('more than 100,000 values');
});

test.each([
  ['for (;;);', /did not finish loading in 1 s/],
  ['export function validateSettings() { for (;;); }', /spec.settings: it did not finish/],
  ['process.exit(1);', /m.mjs:1: .*process.exit/],
])('%s is refused at load', async (text, message) => {
  const files = { 'm.mjs': `${text}\nexport default () => {};` };
  await expect(load([documentOf('m', { file: 'm.mjs', timeoutSeconds: 1 })], files)).rejects.toThrow(message);
});
