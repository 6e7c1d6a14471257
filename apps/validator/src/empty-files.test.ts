import { eventually, reviewFor, startWebhookProcess, temporaryFolder } from '@kube-usher/testing';

const POLICY = `apiVersion: kube-usher.dev/v1
kind: Policy
metadata: { name: never }
spec: { action: Deny, validations: [{ expression: 'false' }] }`;
const NAMESPACE = 'apiVersion: v1\nkind: Namespace\nmetadata: { name: shop }';
const pod = reviewFor({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web' }, spec: { containers: [] } });

let folder;
let server;
beforeEach(() => void (folder = temporaryFolder()));
afterEach(async () => {
  await server?.stop();
  folder.remove();
});
const start = () =>
  startWebhookProcess({ main: 'apps/validator/src/main.ts', path: '/validate', args: [`--config=${folder.path}`] });

test('a truncated policy stays in force, and no replica starts without it', async () => {
  folder.write('namespaces.yaml', NAMESPACE);
  folder.write('policies.yaml', POLICY);
  server = await start();
  folder.write('policies.yaml', '');
  await eventually(async () => expect(await server.metrics()).toMatch(/^kube_usher_config_last_reload_successful 0$/m));
  expect((await server.review(pod)).allowed).toBe(false);
  await expect(start()).rejects.toThrow(/cannot start:\n.*policies.yaml: it is empty/);

  folder.write('policies.yaml', '# None.');
  await eventually(async () => expect((await server.review(pod)).allowed).toBe(true));
});

test('an empty file beside a policy is named and counted', async () => {
  folder.write('policies.yaml', POLICY);
  folder.write('later.yaml', '');
  server = await start();
  expect((await server.review(pod)).allowed).toBe(false);
  expect(await server.metrics()).toMatch(/^kube_usher_config_empty_files 1$/m);
  await eventually(() => expect(server.output()).toContain('later.yaml: it is empty'));
});

test('a folder with no file starts, and says so', async () => {
  server = await start();
  await eventually(() => expect(server.output()).toContain('the configuration has no documents'));
});
