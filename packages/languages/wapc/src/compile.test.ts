import { compileGuest } from './index.ts';

const section = (id, ...body) => [id, body.length, ...body];
const moduleOf = (...sections) => Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, ...sections.flat());

test('neither the memory nor a table can grow without end', async () => {
  const exported = section(7, 2, 1, 0x74, 1, 0, 1, 0x6d, 2, 0);
  const { module } = await compileGuest(moduleOf(section(4, 1, 0x70, 0, 0), section(5, 1, 0, 0), exported), 1);
  const { t: table, m: memory } = new WebAssembly.Instance(module).exports;
  memory.grow(16);
  table.grow(200_000);
  expect(() => memory.grow(1)).toThrow(/Maximum memory size/);
  expect(() => table.grow(1)).toThrow(/failed to grow/);
});

test.each([
  ['starts with more than the 1 MiB', section(5, 1, 0, 17)],
  ['only one memory', section(5, 2, 0, 1, 0, 1)],
  ['not shared', section(5, 1, 3, 1, 1)],
  ['cut short', [5, 3, 1]],
  ['not valid WebAssembly', section(1, 9)],
])('refuses: %s', async (message, bytes) => {
  await expect(compileGuest(moduleOf(bytes), 1)).rejects.toThrow(message);
});
