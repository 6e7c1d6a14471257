import type { RunningProcess } from '../process.ts';
import type { GuestDisk } from './guest-disk.ts';
import { TAP, type Network } from './network.ts';

export const SERVICE_RANGE = '10.96.0.0/16';

/** A node's machine. Its output is its console, where the kubelet, kube-proxy and containerd log. */
export interface Guest extends RunningProcess {
  readonly name: string;
}

const KERNEL_FLAGS = [
  'root=/dev/nvme0n1 rootwait rw init=/init console=ttyS0 quiet panic=-1',
  // An emulated processor stalls whenever this machine is busy, which the kernel must not take for a fault.
  'tsc=reliable no_timer_check nowatchdog',
  // These save time under emulation. Without address randomisation, QEMU translates a program once for all its processes.
  'ipv6.disable=1 mitigations=off cryptomgr.notests audit=0 apparmor=0 init_on_alloc=0 norandmaps',
];

/** Boots a network's `number`th node, which has a name and addresses of its own. Only one may run at a time. */
export async function bootGuest(network: Network, disk: GuestDisk, number: number): Promise<Guest> {
  const name = `node-${number}`;
  const address = network.address.replace(/\d+$/, String(number + 1));
  const podRange = `10.244.${number}.0/24`;
  // The API server reaches a webhook at its cluster IP, which this node's kube-proxy translates.
  for (const range of [podRange, SERVICE_RANGE]) await network.run('ip', ['route', 'replace', range, 'via', address]);

  const variables = `NODE=${name} ADDRESS=${address} GATEWAY=${network.address} POD_RANGE=${podRange}`;
  const flags = [
    // Software emulation needs nothing of this machine. The processor is one with no AVX, which is slow to emulate.
    ['-accel', 'tcg,thread=multi,tb-size=1024', '-machine', 'q35', '-cpu', 'Nehalem', '-smp', '2', '-m', '4096'],
    ['-nodefaults', '-display', 'none', '-no-reboot', '-serial', 'stdio'],
    ['-kernel', disk.kernel, '-append', [...KERNEL_FLAGS, variables].join(' ')],
    // As a snapshot, the disk is new for each node.
    ['-drive', `file=${disk.image},format=raw,if=none,id=disk,snapshot=on`, '-device', 'nvme,drive=disk,serial=disk'],
    ['-netdev', `tap,id=net,ifname=${TAP},script=no,downscript=no`, '-device', 'virtio-net-pci,netdev=net,romfile='],
  ];
  return { ...network.start('qemu-system-x86_64', flags.flat()), name };
}

/** The console, without the lines that a healthy node repeats. */
export function consoleOf(guest: Guest): string {
  const isRoutine = /level=info|cannot find filesystem info|current node from lister/;
  const lines = guest.output().split(/\r?\n/);
  return lines.filter((line) => !isRoutine.test(line)).join('\n');
}
