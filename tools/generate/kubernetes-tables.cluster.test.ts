import { startControlPlane } from '@kube-usher/testing';
import { readFileSync } from 'node:fs';
import { generateTables } from './kubernetes-tables.ts';
import { WITHOUT_PLUGINS } from './probes.ts';

test('the generated tables are what the API server describes', async () => {
  const controlPlane = await startControlPlane({ apiServerFlags: [WITHOUT_PLUGINS] });
  try {
    const files = Object.entries(await generateTables(controlPlane));
    expect(files).toHaveLength(6);
    for (const [path, text] of files) expect(readFileSync(path, 'utf8')).toBe(text);
  } finally {
    await controlPlane.stop();
  }
});
