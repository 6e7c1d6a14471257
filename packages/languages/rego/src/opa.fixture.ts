import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { parseJson, toJson } from '@kube-usher/admission-types';

/** One `opa` for many cases. It listens on a Unix socket, and does not look for a newer version of itself. */
export async function startOpa(version) {
  const folder = mkdtempSync(join(tmpdir(), 'opa-'));
  const socketPath = join(folder, 'socket');
  const flags = ['--server', `--addr=unix://${socketPath}`, '--skip-version-check', '--log-level=error'];
  const child = spawn('opa', ['run', ...flags, ...(version === 'v0' ? ['--v0-compatible'] : [])], { stdio: 'ignore' });
  const exited = once(child, 'exit');

  async function call(method, path, body) {
    const [response] = await once(request({ socketPath, method, path }).end(body), 'response');
    return { status: response.statusCode, body: parseJson((await text(response)) || '{}') };
  }

  while ((await call('GET', '/health').catch(() => undefined))?.status !== 200) {
    if (child.exitCode !== null) throw new Error(`opa ended with status ${child.exitCode}`);
    await setTimeout(20);
  }

  return {
    /** The value at a path such as `t/p`, or the kind of error. */
    async outcomeOf(modules, path, input, data) {
      const loaded = [];
      try {
        for (const [key, value] of Object.entries(data)) await call('PUT', `/v1/data/${key}`, toJson(value));
        for (const [index, module] of modules.entries()) {
          const { status, body } = await call('PUT', `/v1/policies/${index}`, module);
          if (status !== 200)
            return { error: 'refused', code: body.errors?.[0].code, reason: body.errors?.[0].message };
          loaded.unshift(index);
        }
        const { status, body } = await call('POST', `/v1/data/${path}`, toJson({ input }));
        return status === 200 ? { value: body.result } : { error: 'conflict', reason: toJson(body) };
      } finally {
        for (const index of loaded) await call('DELETE', `/v1/policies/${index}`);
      }
    },
    async stop() {
      child.kill('SIGKILL');
      await exited;
      rmSync(folder, { recursive: true });
    },
  };
}
