import { globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const ROOT = join(import.meta.dirname, '../..');

export interface Manifest {
  readonly name: string;
  readonly version: string;
  readonly exports?: string | Readonly<Record<string, string>>;
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly engines?: Readonly<Record<string, string>>;
  readonly workspaces?: readonly string[];
  readonly [field: string]: unknown;
}

export function readManifest(folder: string): Manifest {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as Manifest;
}

/** The workspace's projects under one of its top folders, as paths from the root. */
export function projectsIn(parent: 'apps' | 'packages'): string[] {
  const patterns = (readManifest(ROOT).workspaces ?? []).filter((pattern) => pattern.startsWith(`${parent}/`));
  return globSync(
    patterns.map((pattern) => `${pattern}/package.json`),
    { cwd: ROOT },
  )
    .map(dirname)
    .sort();
}

/** A package's entry files in its `src`, with no extension, by what follows its name in an import: '' or `/cel`. */
export function entriesOf({ exports = {} }: Manifest): Map<string, string> {
  const entries = Object.entries(typeof exports === 'string' ? { '.': exports } : exports);
  return new Map(entries.map(([key, file]) => [key.slice(1), file.replace(/^\.\/src\/|\.ts$/g, '')]));
}
