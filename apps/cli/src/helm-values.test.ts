import { temporaryFolder } from '@kube-usher/testing';
import { createHash } from 'node:crypto';
import { usher } from './usher.fixture.ts';

async function valuesOf(files, ...flags) {
  const folder = temporaryFolder(files);
  return usher(['helm-values', '-c', folder.path, ...flags]).finally(folder.remove);
}

test('text and binary files are given to one app, by path', async () => {
  const files = { 'a/b.yaml': 'c: d\r\n', 'e.wasm': Buffer.from([0, 0xff]), '.git/HEAD': 'left out' };
  expect((await valuesOf(files, '--app', 'validator')).json()).toEqual({
    validator: { config: { files: { 'a/b.yaml': 'c: d\r\n' }, binaryFiles: { 'e.wasm': 'AP8=' } } },
  });
});

const noise = (kib) => createHash('shake128', { outputLength: kib * 1024 }).digest();

test.each([
  [{ 'a.wasm': noise(160) }, '--app=validator'],
  [{ 'a.yaml': '# a\n'.repeat(200 * 1024) }, '--server-side'],
])('a flag makes room (%#)', async (files, flag) => expect((await valuesOf(files, flag)).code).toBe(0));

test.each([
  [{ 'a.wasm': 'x'.repeat(2 ** 20), 'b.yaml': '#' }, [], 'larger than the 1 MiB'],
  [{ 'a.wasm': noise(100) }, ['--server-side'], "Helm's record of a release has room for 70 KiB"],
  [{ 'a.wasm': noise(180) }, ['--app=validator'], "Helm's record of a release has room for 175 KiB"],
  [{ 'a.yaml': '"'.repeat(200 * 1024) }, [], 'a client-side kubectl apply has room for 240 KiB'],
  [{}, [], 'holds no file'],
  [{}, ['-c', 'none'], 'error: none: there is no such file or folder'],
])('a folder that an install could not store is refused (%#)', async (files, flags, message) => {
  expect(await valuesOf(files, ...flags)).toMatchObject({ code: 2, out: '', err: expect.stringContaining(message) });
});
