import { merge, pairEntries } from './index.ts';

test('entries pair by merge key, by name or by content, and twins in order', () => {
  const mounts = [
    { mountPath: '/a', name: 'v' },
    { mountPath: '/b', name: 'v' },
  ];
  expect(pairEntries('volumeMounts', mounts, [{ mountPath: '/b', name: 'other' }])).toEqual([-1, 0]);
  expect(pairEntries('sysctls', [{ name: 'a', value: '1' }], [{ name: 'b' }, { name: 'a', value: '2' }])).toEqual([1]);
  const tolerations = [{ key: 'a', effect: '', operator: 'Exists' }, { key: 'b' }];
  expect(pairEntries('tolerations', tolerations, [{ key: 'c' }, { operator: 'Exists', key: 'a' }])).toEqual([1, -1]);
  expect(pairEntries('args', ['a', 'a', 'a', 1], ['1', 'a', 'a'])).toEqual([1, 2, -1, -1]);
});

test('very long keys that differ only at the end stay apart', () => {
  const env = Array.from({ length: 20 }, (_, at) => ({ name: 'a'.repeat(20_000) + String(at).padStart(2) }));
  expect(pairEntries('env', env, env.toReversed())).toEqual(env.map((_, at) => 19 - at));
  expect(merge({ env: env.slice(10) }, { env }).env).toEqual(env);
});

test('a long list without keys gains only the entries that have no equal', () => {
  const tolerations = Array.from({ length: 20 }, (_, at) => ({ key: `k${at}`, effect: '' }));
  const own = [{ effect: '', key: 'k0' }, { key: 'k1' }];
  expect(merge({ tolerations: own }, { tolerations }).tolerations).toEqual([...own, ...tolerations.slice(1)]);
});
