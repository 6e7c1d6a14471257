import { causeOf, emptyFileProblem, isBlank } from '@kube-usher/config';
import { DOCUMENT_FILE, DocumentError } from '@kube-usher/documents';
import { Option } from 'commander';
import { isUtf8 } from 'node:buffer';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Define } from '../command.ts';
import { configOption, examples } from '../options.ts';
import { whyTooLarge, type ConfigValues } from '../release-size.ts';

/** The chart's names for the apps. */
const APPS = ['sidecarInjector', 'defaulter', 'validator'];
const CONFIG_MAP_BYTES = 1024 * 1024;

/** Helm reads values as YAML, which refuses or changes these even in a JSON string. */
const UNSAFE_IN_YAML = /[^\t\n\r -~\u00a0-\u2027\u202a-\ufffd]/;

type File = readonly [path: string, bytes: Buffer];

interface Flags {
  readonly config: string;
  readonly app?: string;
  readonly serverSide?: boolean;
}

export const define: Define = (command, terminal) => {
  command
    .description('Print a configuration folder as values for the Helm chart, with subfolders, templates and modules.')
    .addOption(configOption())
    .addOption(new Option('--app <name>', 'give the folder to one app only').choices(APPS))
    .option('--server-side', 'allow more than a client-side kubectl apply could hold')
    .addHelpText('after', examples('usher helm-values -c config/ > config-values.json'))
    .action(async ({ config, app, serverSide = false }: Flags) => {
      const values = { config: configOf(config) };
      const why = whyTooLarge(values.config, { apps: app === undefined ? APPS.length : 1, isServerSide: serverSide });
      if (why !== undefined) throw new Error(`${config}: ${why}`);
      await terminal.write(`${JSON.stringify(app === undefined ? values : { [app]: values }, undefined, 2)}\n`);
    });
};

function configOf(folder: string): ConfigValues {
  const all = readFolder(folder);
  if (all.length === 0) throw new Error(`${folder} holds no file`);
  // The chart starts new replicas for new values, and those cannot know what an empty file held.
  const empty = all.filter(([path, bytes]) => DOCUMENT_FILE.test(path) && isBlank(bytes));
  if (empty.length > 0) throw new DocumentError(empty.map(([path]) => emptyFileProblem(join(folder, path))));
  const texts = all.filter(([, bytes]) => isUtf8(bytes) && !UNSAFE_IN_YAML.test(bytes.toString()));
  const others = all.filter((file) => !texts.includes(file));
  return {
    files: Object.fromEntries(texts.map(([path, bytes]) => [path, bytes.toString()])),
    binaryFiles: Object.fromEntries(others.map(([path, bytes]) => [path, bytes.toString('base64')])),
  };
}

/** As for the apps, links are followed and names that start with a dot are left out. */
function readFolder(folder: string): File[] {
  let room = CONFIG_MAP_BYTES;
  const filesIn = (prefix: string): File[] =>
    readdirSync(join(folder, prefix))
      .filter((name) => !name.startsWith('.'))
      .sort()
      .flatMap((name): File[] => {
        const file = join(folder, prefix, name);
        const stats = statSync(file);
        if (stats.isDirectory()) return filesIn(`${prefix}${name}/`);
        if ((room -= stats.size) < 0) {
          throw new Error('it is larger than the 1 MiB of a ConfigMap; mount its large files with extraVolumes');
        }
        return [[prefix + name, readFileSync(file)]];
      });
  try {
    return filesIn('');
  } catch (cause) {
    throw new Error(`${(cause as NodeJS.ErrnoException).path ?? folder}: ${causeOf(cause)}`, { cause });
  }
}
