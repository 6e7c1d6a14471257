// Which tarball carries each package of the workspace.
import { join } from 'node:path';
import { projectsIn, readManifest, ROOT, type Manifest } from './manifest.ts';

export const SCOPE = '@kube-usher/';

/** What users install. */
export const PUBLIC_NAMES = [
  'admission-types',
  'rule-matching',
  'patch-builder',
  'kubernetes',
  'webhook',
  'testing',
  'modules',
] as const;

export interface Placed {
  readonly manifest: Manifest;
  /** Its folder, from the root of the workspace. */
  readonly project: string;
  /** The public package that carries it, which may be itself. */
  readonly carrier: string;
  /** Where its compiled code lies in the carrier. */
  readonly folder: string;
}

/**
 * Places each internal package in the first public one that needs it, by name without the scope. It is never carried
 * twice, since with two copies of a class such as `DocumentError`, `instanceof` would fail.
 */
export function placePackages(): Map<string, Placed> {
  const workspace = new Map(
    projectsIn('packages').map((project) => {
      const manifest = readManifest(join(ROOT, project));
      return [manifest.name.slice(SCOPE.length), { manifest, project }];
    }),
  );
  const placed = new Map<string, Placed>();
  const place = (name: string, carrier: string): void => {
    const found = workspace.get(name);
    if (!found) throw new Error(`${carrier} needs ${SCOPE}${name}, which is not under packages/`);
    placed.set(name, { ...found, carrier, folder: name === carrier ? 'dist' : `dist/internal/${name}` });
    for (const dependency of Object.keys(found.manifest.dependencies ?? {})) {
      const short = dependency.slice(SCOPE.length);
      const isInternal = dependency.startsWith(SCOPE) && !PUBLIC_NAMES.some((other) => other === short);
      if (isInternal && !placed.has(short)) place(short, carrier);
    }
  };
  for (const name of PUBLIC_NAMES) place(name, name);
  return placed;
}

/** What a public package must declare for all that it carries. */
export function dependenciesOf(carrier: string, placed: ReadonlyMap<string, Placed>): Record<string, string> {
  const ranges = new Map<string, string>();
  for (const { manifest } of [...placed.values()].filter((part) => part.carrier === carrier)) {
    for (const [dependency, range] of Object.entries(manifest.dependencies ?? {})) {
      const other = dependency.startsWith(SCOPE) ? placed.get(dependency.slice(SCOPE.length))?.carrier : undefined;
      if (other === carrier) continue;
      const name = other === undefined ? dependency : SCOPE + other;
      // Where two parts ask for different ranges, the version that the workspace has installed suits both.
      const isAgreed = (ranges.get(name) ?? range) === range;
      ranges.set(name, isAgreed ? range : readManifest(join(ROOT, 'node_modules', name)).version);
    }
  }
  return Object.fromEntries([...ranges].sort(([a], [b]) => a.localeCompare(b, 'en')));
}
