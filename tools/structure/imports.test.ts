// ESLint's module-boundary rule keeps packages from importing each other in a circle. This does the same for files.
import { globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';

const SOURCES = globSync('{apps,packages}/**/src/**/*.ts', { exclude: ['**/node_modules', '**/assembly'] }).filter(
  (file) => !/\.(?:test|fixture)\.ts$/.test(file),
);

/** Imports of types count too. */
const importsOf = (file) =>
  ts
    .preProcessFile(readFileSync(file, 'utf8'))
    .importedFiles.flatMap(({ fileName }) => (/^\..*\.ts$/.test(fileName) ? join(dirname(file), fileName) : []));

function circlesIn(files, next) {
  const done = new Set();
  const visit = (file, trail) => {
    if (trail.includes(file)) return [[...trail.slice(trail.indexOf(file)), file].join(' -> ')];
    if (done.has(file)) return [];
    done.add(file);
    return next(file).flatMap((imported) => visit(imported, [...trail, file]));
  };
  return files.flatMap((file) => visit(file, []));
}

test('a circle is found', () => {
  expect(circlesIn(['a'], (file) => ({ a: ['b', 'c'], b: ['c'], c: ['d'], d: ['b'] })[file])).toEqual([
    'b -> c -> d -> b',
  ]);
});

test('no source file imports itself, through any others', () => {
  expect(SOURCES.length).toBeGreaterThan(200);
  expect(circlesIn(SOURCES, importsOf)).toEqual([]);
});
