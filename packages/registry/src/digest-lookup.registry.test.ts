import { callHttps, contextFor } from '@kube-usher/testing';
import { readFileSync } from 'node:fs';
import { createDigestLookup } from './index.ts';
import { basic, createSite, dockerConfig, IDENTITY_TOKEN, LOGIN, queryFor } from './registry.fixture.ts';

let site, open, withBasic, withTokens;

beforeAll(async () => {
  site = await createSite();
  [open, withBasic, withTokens] = await Promise.all(
    ['anonymous', 'basic', 'token'].map((access) => site.startRegistry(access)),
  );
  await Promise.all([open.push('private/app:1'), open.push('public/ready:1')]);
});
afterAll(() => site?.stop());

async function lookUp(registry, image, { login, ...policy } = {}) {
  const dockerConfigFile = login && site.folder.write('config.json', dockerConfig({ [registry.host]: login }));
  const digestOf = await createDigestLookup({ caFile: site.caFile, dockerConfigFile, timeoutMs: 60_000 });
  const hosts = [registry.host, registry.tokenHost].filter(Boolean);
  return digestOf(queryFor(registry.host, image, { hosts, ...policy }), contextFor());
}

test.each([[[]], [['--oci-empty-base']]])("a single image has crane's digest %j", async (flags) => {
  await open.push('team/app:1', ...flags);
  expect(await lookUp(open, 'team/app:1')).toEqual({ digest: await open.digest('team/app:1') });
});

test.each(['oci', 'docker'])("a multi-platform image (%s) has its index's digest, not a platform's", async (format) => {
  const image = `multi:${format}`;
  await open.pushIndex(image, format);
  const { digest } = await lookUp(open, image);
  expect(digest).toBe(await open.digest(image));
  expect(digest).not.toBe(await open.digest(image, '--platform=linux/amd64'));
});

test('a tag that does not exist', async () => {
  expect(await lookUp(open, 'team/absent:1')).toEqual({ failure: `${open.host} has no such repository or tag (404)` });
});

test('a private CA is not trusted unasked', async () => {
  const digestOf = await createDigestLookup({ timeoutMs: 60_000 });
  const { failure } = await digestOf(queryFor(open.host, 'public/ready:1'), contextFor());
  expect(failure).toContain('give the defaulter its CA with --registry-ca-file');
});

test('plain HTTP is used only where it is listed', async () => {
  const plain = await site.startRegistry('anonymous', { plain: true });
  expect((await lookUp(plain, 'public/ready:1')).failure).toContain('list it in pinDigests.plainHttpHosts');
  expect(await lookUp(plain, 'public/ready:1', { plainHttpHosts: [plain.host] })).toEqual({
    digest: await open.digest('public/ready:1'),
  });
});

describe.each([
  ['Basic', () => withBasic],
  ['token', () => withTokens],
])('%s access', (_, registry) => {
  test('with the right credentials', async () => {
    const digest = await open.digest('private/app:1');
    expect(await lookUp(registry(), 'private/app:1', { login: LOGIN })).toEqual({ digest });
  });

  test('with wrong ones, or none', async () => {
    const refused = `${registry().host} refused access (401)`;
    expect(await lookUp(registry(), 'private/app:1', { login: 'puller:wrong' })).toEqual({
      failure: `${refused} with the credentials that we have`,
    });
    expect(await lookUp(registry(), 'private/app:1')).toEqual({
      failure: `${refused} and we have no credentials for it`,
    });
  });
});

test('an anonymous token serves for a public image', async () => {
  expect(await lookUp(withTokens, 'public/ready:1')).toEqual({ digest: await open.digest('public/ready:1') });
});

describe('tokens in a Docker config', () => {
  const asAzureWritesIt = (identitytoken) => ({ auth: basic('00000000-0000-0000-0000-000000000000:'), identitytoken });

  test('an identity token is exchanged', async () => {
    expect(await lookUp(withTokens, 'private/app:1', { login: asAzureWritesIt(IDENTITY_TOKEN) })).toEqual({
      digest: await open.digest('private/app:1'),
    });
  });

  test('a registry token is sent as it is', async () => {
    const url = `https://${withTokens.tokenHost}/token?service=the+registry&scope=repository:private/app:pull`;
    const headers = { authorization: `Basic ${basic(LOGIN)}` };
    const { token } = JSON.parse((await callHttps(url, { ca: readFileSync(site.caFile), headers })).text);
    expect(await lookUp(withTokens, 'private/app:1', { login: { registrytoken: token } })).toEqual({
      digest: await open.digest('private/app:1'),
    });
  });

  test.each([
    ['password', 'puller:expired'],
    ['identity token', asAzureWritesIt('expired')],
    ['registry token', { registrytoken: 'expired' }],
  ])('an expired %s does not keep a public image from being found', async (_, login) => {
    expect(await lookUp(withTokens, 'public/ready:1', { login })).toEqual({
      digest: await open.digest('public/ready:1'),
    });
    expect(await lookUp(withTokens, 'private/app:1', { login })).toEqual({
      failure: `${withTokens.host} refused access (401) with the credentials that we have`,
    });
  });
});

test('mounted credentials are reloaded, and a broken file leaves the last good ones', async () => {
  const write = (text) => site.folder.write('rotating.json', text);
  const errors = [];
  const digestOf = await createDigestLookup({
    caFile: site.caFile,
    dockerConfigFile: write(dockerConfig({ [withBasic.host]: 'puller:expired' })),
    onError: (message) => errors.push(message),
    timeoutMs: 60_000,
  });
  const ask = () => digestOf(queryFor(withBasic.host, 'private/app:1', { cacheSeconds: 0 }), contextFor());
  const digest = await open.digest('private/app:1');

  expect(await ask()).toHaveProperty('failure');
  write(dockerConfig({ [withBasic.host]: LOGIN }));
  expect(await ask()).toEqual({ digest });
  write('{"auths": hunter2');
  expect([await ask(), await ask()]).toEqual([{ digest }, { digest }]);
  expect(errors).toEqual([
    expect.stringMatching(/rotating.json: it is not a JSON object; its last good content stays in use$/),
  ]);
  write(dockerConfig({ [withBasic.host]: 'puller:expired' }));
  expect(await ask()).toEqual({ digest, unconfirmed: expect.stringContaining('refused access (401)') });
});
