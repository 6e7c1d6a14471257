import { credentialsFor, parseDockerConfig } from './docker-config.ts';
import { checkAllowed, originOf } from './http.ts';
import { basic, dockerConfig } from './registry.fixture.ts';

test.each([
  ['reg.test', 'reg.test', 'app', true],
  ['https://REG.test/v2/', 'reg.test', 'app', true],
  ['https://index.docker.io/v1/', 'docker.io', 'library/busybox', true],
  ['reg.test/team', 'reg.test', 'team/app', true],
  ['reg.test/team/', 'reg.test', 'team/app', true],
  ['https://reg.test/v2/team/', 'reg.test', 'team/app', true],
  ['reg.test/team', 'reg.test', 'teammate/app', false],
  ['reg.test', 'reg.test:5000', 'app', false],
  ['reg.test', 'reg.test.other.test', 'app', false],
  ['reg.test', 'regxtest', 'app', false],
  ['*.reg.test', 'eu.reg.test', 'app', true],
  ['*.reg.test', 'a.eu.reg.test', 'app', false],
  ['(.test', 'reg.test', 'app', false],
])('the entry %s, for %s/%s: %s', (address, registry, repository, fits) => {
  const logins = parseDockerConfig(dockerConfig({ [address]: 'a:b' }));
  expect(credentialsFor(logins, registry, repository)).toEqual(fits ? [{ basic: basic('a:b') }] : []);
});

test('the most specific entry is tried first', () => {
  const logins = parseDockerConfig(dockerConfig({ '*.test': 'c:c', 'reg.test': 'b:b', 'reg.test/team': 'a:a' }));
  expect(credentialsFor(logins, 'reg.test', 'team/app')).toEqual(
    ['a:a', 'b:b', 'c:c'].map((login) => ({ basic: basic(login) })),
  );
});

test('the older format, a byte order mark, and entries with nothing in them', () => {
  const text = `\uFEFF${JSON.stringify({ 'reg.test': { username: 'a', password: 'b:c' }, '*.test': {}, credsStore: 'x' })}\r\n`;
  expect(credentialsFor(parseDockerConfig(text), 'reg.test', 'app')).toEqual([{ basic: basic('a:b:c') }]);
});

test('tokens count with or without a password, unless they could not stand in a header', () => {
  const auths = {
    'reg.test/a/b': { auth: basic('0000:'), identitytoken: 'refresh' },
    'reg.test/a': { registrytoken: 'bearer' },
    'reg.test': { registrytoken: 'a\r\nb: c', identitytoken: '' },
    '*.test': { registrytoken: 'bearer' },
  };
  expect(credentialsFor(parseDockerConfig(JSON.stringify({ auths })), 'reg.test', 'a/b')).toEqual([
    { basic: basic('0000:'), identityToken: 'refresh' },
    { registryToken: 'bearer' },
  ]);
});

test('docker.io stands for the hosts that serve it, and for no others', () => {
  const policy = { hosts: ['docker.io'], plainHttpHosts: [] };
  const check = (url) => () => checkAllowed(new URL(url), policy);
  expect(originOf('docker.io', policy).host).toBe('registry-1.docker.io');
  expect(check(originOf('docker.io', policy))).not.toThrow();
  expect(check('https://auth.docker.io/token')).not.toThrow();
  expect(check('https://auth.docker.io:444/token')).toThrow('otherHosts');
  expect(check('http://auth.docker.io/token')).toThrow();
});

test('a wildcard stands for one whole label, on that port, over TLS', () => {
  const policy = { hosts: ['registry.k8s.io', '*.pkg.dev'], plainHttpHosts: [] };
  const check = (url) => () => checkAllowed(new URL(url), policy);
  expect(check('https://europe-west3-docker.pkg.dev/v2/')).not.toThrow();
  for (const host of ['pkg.dev', 'a.b.pkg.dev', 'a.pkg.dev.test', 'a.xpkg.dev', 'a.pkg.dev:444', 'a.k8s.io']) {
    expect(check(`https://${host}/v2/`)).toThrow('otherHosts');
  }
  expect(check('http://a.pkg.dev/v2/')).toThrow();
});
