import { createHash } from 'node:crypto';
import { cpSync, createReadStream, mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { linkBusybox } from './guest-root.ts';
import { run } from './run.ts';

/** An image that holds BusyBox. It can take the name of one that cannot be pulled. */
export interface BusyboxImage {
  /** With its registry and tag. */
  readonly name: string;
  readonly entrypoint?: readonly string[];
  /** Files of this machine to add, by their paths in the image. */
  readonly files?: Readonly<Record<string, string>>;
}

/** Writes the image into `folder`, as `docker save` would, and resolves to the archive's path. */
export async function writeBusyboxImage(image: BusyboxImage, busybox: string, folder: string): Promise<string> {
  const root = join(folder, 'root');
  mkdirSync(`${root}/bin`, { recursive: true });
  for (const [path, source] of Object.entries({ '/bin/busybox': busybox, ...image.files })) {
    cpSync(realpathSync(source), join(root, path));
  }
  await linkBusybox(busybox, `${root}/bin`);
  // With a fixed order and time, images that have the same files share their layer.
  await run('tar', ['--create', '--file=layer.tar', '--sort=name', '--mtime=@0', '--directory=root', '.'], folder);
  rmSync(root, { recursive: true });

  const hash = createHash('sha256');
  await pipeline(createReadStream(join(folder, 'layer.tar')), hash);
  const config = {
    architecture: 'amd64',
    os: 'linux',
    config: { Env: ['PATH=/bin'], Entrypoint: image.entrypoint, Labels: { name: image.name } },
    rootfs: { type: 'layers', diff_ids: [`sha256:${hash.digest('hex')}`] },
  };
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  const manifest = [{ Config: 'config.json', RepoTags: [image.name], Layers: ['layer.tar'] }];
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest));
  await run(
    'tar',
    ['--create', '--file=image.tar', '--remove-files', 'manifest.json', 'config.json', 'layer.tar'],
    folder,
  );
  return join(folder, 'image.tar');
}
