import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** Suites that need outside programs, by the suffix of their file names. */
const SUITES = [
  {
    suffix: 'cluster',
    programs: ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl', 'helm'],
    remedy: 'Install micromamba (https://mamba.readthedocs.io), and `npm test` fetches them from conda-forge.',
  },
  {
    suffix: 'registry',
    programs: ['docker-registry', 'crane', 'etcd', 'kube-apiserver'],
    remedy: "Install Debian's docker-registry package, and micromamba for the others.",
  },
  { suffix: 'opa', programs: ['opa'], remedy: 'Install micromamba, and `npm test` fetches it from conda-forge.' },
  { suffix: 'alerts', programs: ['promtool', 'helm'], remedy: "Install Debian's prometheus package, and micromamba." },
  {
    suffix: 'image',
    programs: ['buildah', 'runc', 'docker-registry', 'crane', 'helm', 'etcd', 'kube-apiserver'],
    remedy: "Install Debian's buildah, runc and docker-registry, and micromamba, and run as root.",
  },
];

const isInstalled = (program) => process.env.PATH.split(delimiter).some((folder) => existsSync(join(folder, program)));

const skipped = SUITES.filter(({ suffix, programs, remedy }) => {
  const missing = programs.filter((program) => !isInstalled(program));
  if (missing.length === 0) return false;
  const cause = `the *.${suffix}.test.ts suites need ${missing.join(', ')}. ${remedy}`;
  if (process.env.CI) throw new Error(`CI skips nothing, and ${cause}`);
  process.once('exit', () => process.stderr.write(`SKIPPED: ${cause}\n`));
  return true;
});

export default {
  roots: ['apps', 'packages', 'templates', 'deploy', 'examples', 'tools'],
  testMatch: ['**/*.test.ts'],
  testPathIgnorePatterns: ['/node_modules/', ...skipped.map(({ suffix }) => `\\.${suffix}\\.test\\.ts$`)],
  testTimeout: 120_000,
  maxWorkers: 2,
  workerIdleMemoryLimit: '1GB',
  extensionsToTreatAsEsm: ['.ts'],
  transform: {
    '\\.ts$': [
      '@swc/jest',
      {
        jsc: { parser: { syntax: 'typescript' }, target: 'es2023', experimental: { keepImportAttributes: true } },
        module: { type: 'es6' },
      },
    ],
  },
};
