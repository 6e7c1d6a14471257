import { startProcess, temporaryFolder, writeCertificate } from '@kube-usher/testing';
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';

const APPS = ['sidecar-injector', 'defaulter', 'validator'];

// Where a process cannot be made the first of a namespace, a signal with no handler kills it, which fails the test too.
const UNSHARE = ['unshare', '--map-root-user', '--pid', '--kill-child'];
const asFirstProcess = spawnSync(UNSHARE[0], [...UNSHARE.slice(1), 'true']).status === 0 ? UNSHARE : [];

const folder = temporaryFolder();
let flags;
beforeAll(async () => {
  for (const name of ['apps', 'node_modules']) symlinkSync(resolve(name), `${folder.path}/${name}`);
  const bundle = [resolve('tools/build-app.mjs'), ...APPS.map((app) => `apps/${app}`)];
  execFileSync(process.execPath, bundle, { cwd: folder.path });
  const { certFile, keyFile } = await writeCertificate(folder);
  flags = [
    ...[
      '--host=127.0.0.1',
      '--port=0',
      '--ops-port=0',
      '--no-cluster',
      `--config=${resolve('examples/reference/config')}`,
    ],
    ...[`--tls-cert-file=${certFile}`, `--tls-private-key-file=${keyFile}`],
  ];
});
afterAll(() => folder.remove());

/** Runs Node with SIGTERM sent just as it loads the first module for which `condition` holds. */
async function expectExit(condition, ...args) {
  const hook = folder.write(
    'hook.mjs',
    `import { readFileSync } from 'node:fs';
    import { registerHooks } from 'node:module';
    let isSent = false;
    registerHooks({
      resolve(specifier, context, next) {
        const resolved = next(specifier, context);
        const { url } = resolved;
        if (!isSent && url.startsWith('file:') && ${condition}) isSent = process.kill(process.pid, 'SIGTERM');
        return resolved;
      },
    });`,
  );
  const [command, ...rest] = [...asFirstProcess, process.execPath, `--import=${hook}`, ...args, ...flags];
  const server = startProcess(command, rest, { cwd: folder.path });
  await server.until(() => expect(server.output()).toContain('"msg":"ready"')).catch(() => {});
  expect([server.output().includes('"msg":"ready"'), await server.stop()]).toEqual([false, 0]);
}

test.each(APPS)('the bundle of the %s exits on a SIGTERM that comes while it loads', (app) =>
  expectExit('readFileSync(new URL(url)).length > 4096', `dist/apps/${app}/main.mjs`),
);

test("a team's own webhook exits on one that comes while the server's code loads", () =>
  expectExit('/node_modules.(?:fastify|commander|pino|zod|yaml)\\b/.test(url)', resolve('examples/webhook/main.ts')));

test("started as the example's image starts it, also on one that comes while its own code loads", () => {
  const [, ...args] = JSON.parse(/^ENTRYPOINT (.*)/m.exec(readFileSync('examples/webhook/Dockerfile', 'utf8'))[1]);
  return expectExit("url.endsWith('main.ts')", ...args.map((arg) => arg.replace('/app', resolve('examples/webhook'))));
});
