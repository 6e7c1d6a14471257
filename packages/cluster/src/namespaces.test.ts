import { createNamespaceLookup } from './namespaces.ts';

test.each([
  [{ a: 'b' }, 'cached'],
  [{ c: 'd' }, 'cached'],
  [{ a: 'd' }, 'live'],
])('with either of two labels expected, a namespace with %j is the %s one', async (labels, name) => {
  const api = { read: async () => ({ kind: 'Namespace', metadata: { name: 'live' } }) };
  const cache = { get: () => ({ metadata: { name: 'cached', labels } }) };
  const lookUp = createNamespaceLookup(api, cache, { a: 'b' }, { c: 'd' });
  expect((await lookUp('shop', { signal: new AbortController().signal })).metadata.name).toBe(name);
});
