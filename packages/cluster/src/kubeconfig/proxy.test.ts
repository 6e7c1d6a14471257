import { proxyFor } from './proxy.ts';

test.each([
  ['api.corp.test', '', true],
  ['localhost:6443', '', false],
  ['127.0.0.2', '', false],
  ['[::1]', '', false],
  ['api.corp.test', 'other.test, CORP.test', false],
  ['corp.test', 'corp.test', false],
  ['acorp.test', 'corp.test', true],
  ['corp.test', '.corp.test,*.corp.test', true],
  ['api.corp.test', '*.corp.test', false],
  ['api.corp.test', 'corp.test:443', false],
  ['api.corp.test:6443', 'corp.test:443', true],
  ['10.96.0.1', '10.96.0.0/12', false],
  ['10.112.0.1', '10.96.0.0/12,0.1,10.0.0.0/99,/8', true],
  ['[fd00::1]', 'fd00::/8', false],
  ['[fd00::1]', 'fd00:0::1', false],
  ['[fd00::1]:6443', '[fd00::1]:6443', false],
])('%s, with NO_PROXY=%s, goes through the proxy: %s', (host, NO_PROXY, isProxied) => {
  const proxy = proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY });
  expect(proxy).toBe(isProxied ? 'http://proxy.test:3128' : undefined);
});
