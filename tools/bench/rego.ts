// Times the Rego package against `opa bench` on each template of gatekeeper-library, and on a large inventory.
//
//   tools/with-opa tools/with-node node tools/bench/rego.ts FOLDER [PATTERN]
//
// Both sides are in CPU time, so a busy machine disturbs them little. Each template runs the last case of its suite that
// has a violation.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { compileRego } from '@kube-usher/rego';
import {
  inventoryOf,
  readLibrary,
  type LibraryCase,
  type LibraryTemplate,
  type Resource,
} from './gatekeeper-library.ts';
import { printTable } from './table.ts';

const [folder, pattern = ''] = process.argv.slice(2);
if (!folder) throw new Error('usage: node tools/bench/rego.ts GATEKEEPER_LIBRARY_FOLDER [PATTERN]');
const INGRESSES = 10_000;

/** Microseconds of CPU for one call, after a warm-up that is as long as the measurement. */
function cpuTime(call: () => unknown, batch: number, milliseconds: number): number {
  const measure = (): number => {
    const start = process.cpuUsage();
    for (let calls = batch; ; calls += batch) {
      for (let turn = 0; turn < batch; turn++) call();
      const { user, system } = process.cpuUsage(start);
      if (user + system >= milliseconds * 1000) return (user + system) / calls;
    }
  };
  measure();
  return measure();
}

/** `opa bench` reports time on the clock. That is scaled by the share of a core that the process got. */
function opaTime({ modules, query }: LibraryTemplate, { input, data }: LibraryCase): number {
  const cwd = mkdtempSync(join(tmpdir(), 'rego-bench-'));
  try {
    const files = {
      'data.json': JSON.stringify(data),
      ...Object.fromEntries(modules.map((text, at) => [`${at}.rego`, text])),
    };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
    const flags = ['--v0-compatible', '--format=json', '--metrics=false', '--stdin-input', '--data=.'];
    const script = 'TIMEFORMAT="%R %U %S"; time opa bench "$@"';
    const options = {
      cwd,
      input: JSON.stringify(input),
      encoding: 'utf8',
      env: { ...process.env, GOMAXPROCS: '1', LC_ALL: 'C' },
    } as const;
    const { status, stdout, stderr } = spawnSync('bash', ['-c', script, 'bash', ...flags, query], options);
    if (status !== 0) throw new Error(`opa bench failed: ${stdout}${stderr}`);
    const { N, T } = JSON.parse(stdout) as { N: number; T: number };
    const [real = NaN, user = NaN, system = NaN] = stderr.trim().split(' ').map(Number);
    return (T / N / 1000) * Math.min(1, (user + system) / real);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

function timeInventory({ modules, query }: LibraryTemplate, namespaces: number): Record<string, string | number> {
  const ingress = (name: string, index: number): Resource => ({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'Ingress',
    metadata: { name, namespace: `team-${index % namespaces}` },
    spec: { rules: [{ host: `host-${index}.example.com` }] },
  });
  const objects = Array.from({ length: INGRESSES }, (_, index) => ingress(`ingress-${index}`, index));
  const data: unknown = JSON.parse(JSON.stringify(inventoryOf(objects)));
  const input = { review: { kind: { group: 'networking.k8s.io', kind: 'Ingress' }, object: ingress('new', 7777) } };
  const program = compileRego(modules, { version: 'v0' });
  const time = (dataRevision?: number): string => {
    const call = (): void => {
      if ((program.evaluate(query, { input, data, dataRevision }) as unknown[]).length !== 1)
        throw new Error('no conflict found');
    };
    return (cpuTime(call, 10, 300) / 1000).toFixed(3);
  };
  return { Ingresses: INGRESSES, Namespaces: namespaces, 'Scan, ms': time(), 'With dataRevision, ms': time(1) };
}

const library = readLibrary(folder);
const prepared = library.map((template) => {
  const program = compileRego(template.modules, { version: 'v0' });
  const run = (one: LibraryCase): unknown[] => program.evaluate(template.query, one) as unknown[];
  return { template, run, chosen: template.cases.findLast((one) => run(one).length > 0) ?? template.cases.at(-1) };
});
// A server runs many policies through the same closures, so all of them run before any is timed.
cpuTime(() => prepared.map(({ template, run }) => template.cases.map(run)), 1, 1500);
const rows = prepared.flatMap(({ template, run, chosen }) => {
  if (!chosen || !new RegExp(pattern).test(template.name)) return [];
  const [ours, theirs] = [cpuTime(() => run(chosen), 100, 60), opaTime(template, chosen)];
  return {
    Template: template.name,
    'Ours, µs': ours.toFixed(1),
    "opa's, µs": theirs.toFixed(1),
    Ratio: (theirs / ours).toFixed(1),
  };
});
printTable(rows.sort((a, b) => Number(a.Ratio) - Number(b.Ratio)));
console.log();
const uniqueHost = library.filter(({ name }) => name === 'uniqueingresshost');
printTable(
  uniqueHost.flatMap((template) => [1, 100, INGRESSES].map((namespaces) => timeInventory(template, namespaces))),
);
