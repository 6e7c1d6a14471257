// Faults that a real API server will not produce on demand.
import { freePort, temporaryFolder } from '@kube-usher/testing';
import { connect, discover, listPages } from './index.ts';
import { kubeconfigOf, startStandIn } from './stand-in.fixture.ts';

const refusing = (status, headers) => (response) => response.writeHead(status, headers).end('{"message":"not now"}');
const FAULTS = [
  ['429', refusing(429, { 'retry-after': '0' })],
  ['500', refusing(500)],
  ['a page from a load balancer', (response) => response.writeHead(502).end('<html>')],
  ['a dropped connection', (response) => response.destroy()],
  ['half an answer', (response) => response.write('{"a', () => response.destroy())],
];
const ANSWERS = {
  '/apis': { groups: [{ versions: [{ groupVersion: 'apps/v1' }] }] },
  '/api/v1': { resources: [{ name: 'pods', kind: 'Pod', namespaced: true, verbs: ['list'] }] },
  '/apis/apps/v1': { resources: [{ name: 'deployments', kind: 'Deployment', namespaced: true, verbs: ['list'] }] },
  '/pods?limit=500&continue=': { metadata: { continue: 'next' }, items: ['a'] },
  '/pods?limit=500&continue=next': { metadata: {}, items: ['b'] },
  '/pods/a': { kind: 'Pod' },
};

let server;
afterEach(() => server?.stop());

/** `faultFor` hears of each request and how often it has come, and may choose a fault in place of the answer. */
async function serve(faultFor) {
  const counts = {};
  server = await startStandIn((_url, response, { url }) => {
    const fault = faultFor(url, (counts[url] = (counts[url] ?? 0) + 1));
    if (fault) fault(response);
    else response.end(JSON.stringify(ANSWERS[url]));
  });
  return { ...server, counts };
}

test.each(FAULTS)('every kind of read gets over %s', async (_, fault) => {
  const { api, counts } = await serve((_url, count) => count === 1 && fault);
  const [{ resources, unread }, pages, pod] = await Promise.all([
    discover(api),
    Array.fromAsync(listPages(api, '/pods')),
    api.read('/pods/a'),
  ]);
  expect([resources.map(({ kind }) => kind), unread]).toEqual([['Pod', 'Deployment'], []]);
  expect([pages, pod]).toEqual([[['a'], ['b']], { kind: 'Pod' }]);
  expect(Object.values(counts)).toEqual(Array(6).fill(2));
});

test('Retry-After is waited for', async () => {
  const times = [];
  const { api } = await serve(() => times.push(performance.now()) === 1 && refusing(503, { 'retry-after': '1' }));
  await api.read('/pods/a');
  expect(times[1] - times[0]).toBeGreaterThan(950);
});

test.each([
  ['GET', 429, { 'retry-after': '0' }, 11],
  ['GET', 503, {}, 4],
  ['GET', 403, { 'retry-after': '0' }, 1],
  ['PATCH', 503, {}, 1],
])('a %s that keeps getting %i %j is sent %i times', async (method, status, headers, times) => {
  const { api, counts, url } = await serve(() => refusing(status, headers));
  await expect(api.call(method, '/pods/a')).rejects.toMatchObject({
    status,
    message: `${method} ${url}/pods/a: ${status} not now`,
  });
  expect(counts).toEqual({ '/pods/a': times });
});

test("a caller's signal ends the retries", async () => {
  const deadline = new AbortController();
  const { api, counts } = await serve(() => {
    setTimeout(() => deadline.abort(), 100);
    return refusing(429, { 'retry-after': '30' });
  });
  await expect(api.read('/pods/a', deadline.signal)).rejects.toThrow('/pods/a: ');
  expect(counts).toEqual({ '/pods/a': 1 });
});

test.each([
  ['is refused', refusing(403), '403 not now'],
  ['is no JSON', (response) => response.end('s3cr3t'), 'the answer is not JSON'],
])('a group whose answer %s is returned with the cause', async (_, fault, cause) => {
  const { api, url } = await serve((path) => path === '/api/v1' && fault);
  expect(await discover(api)).toMatchObject({
    resources: [{ kind: 'Deployment' }],
    unread: [{ group: '', version: 'v1', apiVersion: 'v1', cause: `GET ${url}/api/v1: ${cause}` }],
  });
});

test('a list that expires with no way to go on is an error, and not a short list', async () => {
  const { api } = await serve((url) => url.endsWith('next') && refusing(410));
  await expect(Array.fromAsync(listPages(api, '/pods'))).rejects.toMatchObject({ status: 410 });
});

test("a failed connection names the address, the proxy and the cause, but not the proxy's password", async () => {
  const [target, proxy] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const folder = temporaryFolder();
  const messageWith = async (cluster) => {
    const api = await connect(folder.write('config', kubeconfigOf({ server: `https://${target}`, ...cluster })));
    return api.read('/version').catch(({ message }) => message);
  };
  expect(await messageWith()).toBe(`GET https://${target}/version: connect ECONNREFUSED ${target}`);
  expect(await messageWith({ 'proxy-url': `http://me:s3cr3t@${proxy}` })).toBe(
    `GET https://${target}/version through the proxy ${proxy}: connect ECONNREFUSED ${proxy}`,
  );
  folder.remove();
});
