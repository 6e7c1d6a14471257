import { chmodSync, cpSync, existsSync, realpathSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { writeBusyboxImage, type BusyboxImage } from './busybox-image.ts';
import { PAUSE_IMAGE } from './guest-files.ts';
import { guestRoot } from './guest-root.ts';
import type { Network } from './network.ts';
import { run } from './run.ts';

export interface GuestDisk {
  readonly kernel: string;
  readonly image: string;
}

/** An image for the node: the path of an OCI or Docker archive, or one to make from BusyBox. */
export type NodeImage = string | BusyboxImage;

/** Writes the disk that every node starts from, with `files` by path, and with the images already unpacked. */
export async function writeGuestDisk(
  network: Network,
  files: Readonly<Record<string, string>>,
  images: readonly NodeImage[],
): Promise<GuestDisk> {
  const system = await guestRoot();
  const root = join(network.folder.path, 'guest');
  await run('cp', ['--archive', system, root]);
  chmodSync(root, 0o755);
  for (const program of ['kubelet', 'kube-proxy']) {
    cpSync(realpathSync(findOnPath(program)), `${root}/usr/bin/${program}`);
  }
  for (const [path, text] of Object.entries(files)) network.folder.write(`guest/${path}`, text);
  chmodSync(`${root}/init`, 0o755);
  await importImages(network, root, [{ name: PAUSE_IMAGE, entrypoint: ['sleep', 'inf'] }, ...images]);

  const image = join(network.folder.path, 'disk.img');
  await run('mke2fs', ['-q', '-t', 'ext4', '-O', '^has_journal', '-E', 'lazy_itable_init=0', '-d', root, image, '8G']);
  rmSync(root, { recursive: true });
  return { kernel: `${system}/vmlinuz`, image };
}

/** Runs the guest's own containerd on this machine, where it unpacks in seconds what takes minutes under emulation. */
async function importImages(network: Network, root: string, images: readonly NodeImage[]): Promise<void> {
  const work = join(network.folder.path, 'import');
  const config = 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n';
  const address = `--address=${work}/socket`;
  // In a mount namespace of its own, it can leave no mount behind.
  const containerd = network.start('unshare', [
    '--mount',
    `${root}/usr/bin/containerd`,
    `--config=${network.folder.write('import/config.toml', config)}`,
    `--root=${root}/var/lib/containerd`,
    `--state=${work}/state`,
    address,
  ]);
  const ctr = (...args: string[]): Promise<string> =>
    run(`${root}/usr/bin/ctr`, [address, '--namespace=k8s.io', ...args]);
  await containerd.until(() => ctr('version'));
  for (const image of images) {
    const archive = typeof image === 'string' ? image : await writeBusyboxImage(image, `${root}/bin/busybox`, work);
    await ctr('images', 'import', archive);
  }
  await containerd.stop('SIGTERM');
  rmSync(work, { recursive: true });
}

function findOnPath(program: string): string {
  const paths = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, program));
  const found = paths.find((path) => existsSync(path));
  if (found === undefined) throw new Error(`a node needs ${program} on PATH`);
  return found;
}
