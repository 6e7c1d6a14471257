// Prints the version that a tag releases: `node tools/release/version.ts v1.2.3`. It refuses a tag that differs from the
// version of any package or of the chart.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectsIn, readManifest, ROOT } from '../pack/manifest.ts';

const CHART = 'deploy/chart/Chart.yaml';

const tag = process.argv[2] ?? '';
const chart = readFileSync(join(ROOT, CHART), 'utf8');
const versions: (readonly [place: string, version: string | undefined])[] = [
  ...['.', ...projectsIn('apps'), ...projectsIn('packages')].map(
    (folder) => [join(folder, 'package.json'), readManifest(join(ROOT, folder)).version] as const,
  ),
  ...['version', 'appVersion'].map(
    (field) => [`${field} in ${CHART}`, new RegExp(`^${field}: (\\S+)`, 'm').exec(chart)?.[1]] as const,
  ),
];

const differing = versions.filter(([, version = '']) => tag !== `v${version}`);
if (differing.length === 0) {
  console.log(tag.slice(1));
} else {
  console.error(`The tag "${tag}" is not "v" and the version that these have:`);
  for (const [place, version = 'none'] of differing) console.error(`  ${place}: ${version}`);
  process.exitCode = 1;
}
