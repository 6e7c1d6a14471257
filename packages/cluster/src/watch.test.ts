// Faults that a real API server will not produce on demand.
import { eventually } from '@kube-usher/testing';
import { createNamespaceLookup, watchCollection } from './index.ts';
import { startStandIn } from './stand-in.fixture.ts';

const namespace = (name, labels) => ({ kind: 'Namespace', metadata: { name, labels, resourceVersion: '2' } });
const list = (...names) =>
  JSON.stringify({ kind: 'NamespaceList', metadata: { resourceVersion: '1' }, items: names.map((n) => namespace(n)) });

let server;
let cache;
afterEach(() => {
  cache?.stop();
  server.stop();
});

async function apiServing(answer) {
  server = await startStandIn(answer);
  return server.api;
}

test.each([
  ['goes silent', (response) => response.flushHeaders(), 'the watch went silent'],
  ['never begins', () => {}, 'the watch went silent'],
  ['gets 410 as an event', (response) => response.write('{"type":"ERROR","object":{"code":410}}\n'), '410'],
  ['gets 410 as a status', (response) => response.writeHead(410).end(), '410'],
  ['ends at once', (response) => response.end(), 'as soon as it began'],
  ['is cut off', (response) => response.write('{"type":"ADD', () => response.destroy()), /aborted|hang up/],
  ['sends something else', (response) => response.write('s3cr3t\n'), /not JSON$/],
])('a watch that %s is followed by a new list', async (_, fault, message) => {
  let lists = 0;
  const api = await apiServing(({ searchParams }, response) => {
    if (!searchParams.has('watch')) response.end(++lists === 1 ? list('gone', 'kept') : list('kept', 'new'));
    else if (lists === 1) fault(response);
    else response.flushHeaders();
  });
  const errors = [];
  cache = watchCollection(api, '/namespaces', { watchSeconds: 1, onError: (error) => errors.push(error.message) });
  await eventually(() => expect(cache.inNamespace('').map(({ metadata }) => metadata.name)).toEqual(['kept', 'new']));
  expect(errors[0]).toMatch(message);
  expect(errors[0].split(`GET ${server.url}/namespaces: `)).toHaveLength(2);
});

test('a watch that is told to come back later does so then, with no new list', async () => {
  const requests = [];
  const api = await apiServing(({ searchParams }, response) => {
    const count = requests.push({ isWatch: searchParams.has('watch'), at: performance.now() });
    if (!searchParams.has('watch')) response.end(list('kept'));
    else if (count === 2) response.writeHead(429, { 'retry-after': '1' }).end();
    else response.flushHeaders();
  });
  cache = watchCollection(api, '/namespaces');
  await eventually(() => expect(cache.isLive()).toBe(true));
  expect(requests.map(({ isWatch }) => isWatch)).toEqual([false, true, true]);
  expect(requests[2].at - requests[1].at).toBeGreaterThan(950);
});

test('failures are retried ever more slowly, and the cache keeps what it knew', async () => {
  const times = [];
  const api = await apiServing((_url, response) => {
    if (times.push(performance.now()) === 1) response.end(list('kept'));
    else response.writeHead(403).end();
  });
  cache = watchCollection(api, '/namespaces');
  await eventually(() => expect(times.length).toBeGreaterThan(5));
  expect(times[5] - times[4]).toBeGreaterThan(750);
  expect([cache.get('kept')?.kind, cache.isLive()]).toEqual(['Namespace', false]);
});

describe('a namespace look-up', () => {
  const context = { signal: new AbortController().signal };
  const cached = new Map([
    ['labelled', namespace('labelled', { mesh: 'on' })],
    ['stale', namespace('stale', {})],
  ]);
  const lookUpWith = async (answer) => createNamespaceLookup(await apiServing(answer), cached, { mesh: 'on' });

  test('shares one live read among concurrent misses, and makes none for a hit', async () => {
    const paths = [];
    const lookUp = await lookUpWith(({ pathname }, response) => {
      paths.push(pathname);
      response.end(JSON.stringify(namespace('new', { mesh: 'on' })));
    });
    expect(lookUp('labelled', undefined)).toBe(cached.get('labelled'));
    const found = await Promise.all(Array.from({ length: 50 }, () => lookUp('new', context)));
    expect(found.map(({ metadata }) => metadata.labels)).toEqual(Array(50).fill({ mesh: 'on' }));
    await lookUp('a/../../secrets?x', context);
    expect(paths).toEqual(['/api/v1/namespaces/new', '/api/v1/namespaces/a%2F..%2F..%2Fsecrets%3Fx']);
  });

  test.each([
    ['fails', (_url, response) => response.writeHead(500).end('down'), () => context, '500 down'],
    ['hangs', () => {}, () => ({ signal: AbortSignal.timeout(50) }), 'timeout'],
  ])('whose read %s goes on with a cached namespace, and fails with none', async (_, answer, contextOf, cause) => {
    const lookUp = await lookUpWith(answer);
    expect(await lookUp('stale', contextOf())).toBe(cached.get('stale'));
    await expect(lookUp('unknown', contextOf())).rejects.toThrow(new RegExp(`namespace unknown: .*${cause}`));
  });
});
