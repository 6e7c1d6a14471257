import { listDocumentFiles } from '@kube-usher/config';
import { existsSync, lstatSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Define } from '../command.ts';
import { schemaFiles, sidecarFiles, sidecarNames, starterFiles, type Files } from '../init-files.ts';
import { examples } from '../options.ts';
import { printable } from '../terminal.ts';

export const define: Define = (command, terminal) => {
  command
    .description('Write a starter configuration, with a schema for editors. No file is ever overwritten.')
    .argument('[dir]', 'the folder, which is made if need be', '.')
    .option('--sidecar <name...>', `also copy in shipped sidecars: ${sidecarNames().join(', ')}`)
    .addHelpText('after', examples('usher init config', 'usher init config --sidecar envoy fluent-bit'))
    .action(async (folder: string, { sidecar = [] }: { readonly sidecar?: readonly string[] }) => {
      for (const [path, text] of planFiles(folder, sidecar)) {
        try {
          mkdirSync(dirname(path), { recursive: true });
          writeFileSync(path, text, { flag: 'wx' });
        } catch (cause) {
          throw new Error(`cannot write ${path}: ${(cause as Error).message}`, { cause });
        }
        await terminal.print([`created ${printable(path)}`]);
      }
      for (const name of sidecar)
        terminal.note(`a Pod gets ${name} by the annotation kube-usher.dev/sidecars: ${name}`);
    });
};

/** The paths to create, with their text. It throws before anything is written, so that a refusal changes nothing. */
function planFiles(folder: string, sidecars: readonly string[]): (readonly [path: string, text: string])[] {
  const exists = existsSync(folder);
  if (exists && !statSync(folder).isDirectory()) throw new Error(`${folder} is not a folder`);
  // Beside someone's own documents, the starter's policies would begin to judge their cluster.
  const [document] = exists ? listDocumentFiles(folder) : [];
  if (document && sidecars.length === 0) {
    throw new Error(`${document.file} is there already; name a folder with no YAML or JSON files, or add --sidecar`);
  }

  const absent = (files: Files): (readonly [string, string])[] =>
    Object.entries(files)
      .map(([name, text]) => [join(folder, name), text] as const)
      .filter(([path, text]) => !existsSync(path) || readFileSync(path, 'utf8') !== text);
  const wanted = [...(document ? [] : [starterFiles()]), ...[...new Set(sidecars)].map(sidecarFiles)].flatMap(absent);
  const clash = wanted.find(([path]) => isTaken(path));
  if (clash) throw new Error(`${clash[0]} is there already and differs, so nothing was written`);
  return [...wanted, ...absent(schemaFiles()).filter(([path]) => !isTaken(path))];
}

/** Also by a link that leads nowhere. */
function isTaken(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}
