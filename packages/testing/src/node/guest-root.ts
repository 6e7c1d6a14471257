// The guest's operating system: Debian 12's packages, unpacked and never installed. It has no initramfs and no systemd.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cachedFolder } from '../cache.ts';
import { run } from './run.ts';

/** Each program is followed by the libraries that it loads. */
const PACKAGES = [
  ['busybox-static', 'netbase'],
  ['containerd', 'runc', 'containernetworking-plugins', 'libc6', 'libseccomp2'],
  ['iptables', 'libip4tc2', 'libip6tc2', 'libxtables12', 'libmnl0', 'libnftnl11'],
  ['libnetfilter-conntrack3', 'libnfnetlink0'],
  ['mount', 'libmount1', 'libblkid1', 'libselinux1', 'libpcre2-8-0', 'libsmartcols1'],
].flat();

/** Resolves to a cached folder, with the kernel in `vmlinuz`. The packages come from this machine's own apt sources. */
export async function guestRoot(): Promise<string> {
  const packages = [await kernelPackage(), ...PACKAGES];
  const versions = (await run('apt-cache', ['show', '--no-all-versions', ...packages])).match(/^Version: .*/gm) ?? [];
  const recipe = readFileSync(fileURLToPath(import.meta.url), 'utf8');

  return cachedFolder('guest', [recipe, ...versions], async (root) => {
    const downloads = join(root, 'downloads');
    mkdirSync(downloads);
    await run('apt-get', ['--quiet', '--option=Acquire::Retries=3', 'download', ...packages], downloads);
    for (const file of readdirSync(downloads)) await run('dpkg-deb', ['--extract', join(downloads, file), root]);
    const kernels = readdirSync(`${root}/boot`).filter((name) => name.startsWith('vmlinuz-'));
    for (const kernel of kernels) renameSync(`${root}/boot/${kernel}`, `${root}/vmlinuz`);
    for (const unused of ['downloads', 'boot', 'usr/share']) rmSync(join(root, unused), { recursive: true });

    // What follows is what the packages' own installation scripts would do.
    await linkBusybox(`${root}/bin/busybox`, `${root}/bin`);
    await run(`${root}/bin/busybox`, ['depmod', '-b', root, ...readdirSync(`${root}/lib/modules`)]);
    mkdirSync(`${root}/sbin`, { recursive: true });
    symlinkSync('../bin/busybox', `${root}/sbin/modprobe`);
    for (const name of ['iptables', 'ip6tables'].flatMap((tool) => [tool, `${tool}-save`, `${tool}-restore`])) {
      symlinkSync('xtables-legacy-multi', `${root}/usr/sbin/${name}`);
    }
  });
}

/** Gives each of BusyBox's commands a link in `bin`, unless a program there has its name. */
export async function linkBusybox(busybox: string, bin: string): Promise<void> {
  for (const command of (await run(busybox, ['--list'])).trim().split('\n')) {
    if (!existsSync(join(bin, command))) symlinkSync('busybox', join(bin, command));
  }
}

/** The cloud kernel has its NVMe and ext4 drivers built in, so it finds its disk without an initramfs. */
async function kernelPackage(): Promise<string> {
  const dependencies = await run('apt-cache', ['depends', 'linux-image-cloud-amd64']).catch(() => '');
  const [, name] = /: (linux-image-\S+)/.exec(dependencies) ?? [];
  if (name) return name;
  throw new Error('apt knows no linux-image-cloud-amd64: a node needs Debian 12 on amd64, and `apt-get update`');
}
