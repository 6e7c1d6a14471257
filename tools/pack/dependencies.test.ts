import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { projectsIn, readManifest, ROOT } from './manifest.ts';

const PROJECTS = ['apps', 'packages'].flatMap((parent) => projectsIn(parent));

/** The packages that a project's source imports, for types or values, statically or not. */
function importsOf(project) {
  const specifiers = globSync(join(ROOT, project, 'src/**/*.ts'))
    .filter((file) => !/\.(?:test|fixture)\.ts$/.test(file))
    .flatMap((file) => ts.preProcessFile(readFileSync(file, 'utf8')).importedFiles.map(({ fileName }) => fileName))
    .filter((specifier) => !specifier.startsWith('.') && !specifier.startsWith('node:'));
  return [...new Set(specifiers.map((specifier) => /^(?:@[^/]+\/)?[^/]+/.exec(specifier)[0]))].sort();
}

test.each(PROJECTS)('%s declares exactly what it imports', (project) => {
  expect(Object.keys(readManifest(join(ROOT, project)).dependencies ?? {}).sort()).toEqual(importsOf(project));
});

test("every project has the workspace's version, and asks for that of the others", () => {
  const { version } = readManifest(ROOT);
  const versions = PROJECTS.map((project) => readManifest(join(ROOT, project))).flatMap((manifest) => [
    [manifest.name, manifest.version],
    ...Object.entries(manifest.dependencies ?? {}).filter(([name]) => name.startsWith('@kube-usher/')),
  ]);
  expect(versions.filter(([, found]) => found !== version)).toEqual([]);
});
