import { startControlPlane, type ControlPlane } from '../control-plane.ts';
import { describeCluster, section } from './describe.ts';
import { writeGuestDisk, type NodeImage } from './guest-disk.ts';
import { guestFiles, type KubeconfigOf } from './guest-files.ts';
import { bootGuest, consoleOf, SERVICE_RANGE, type Guest } from './guest.ts';
import { createNetwork, type Network } from './network.ts';

export interface ClusterOptions {
  /** Gives all the images that Pods will name, since none can be pulled. What it builds can go in `network.folder`. */
  readonly images: (network: Network) => readonly NodeImage[] | Promise<readonly NodeImage[]>;
}

export interface Cluster extends ControlPlane {
  /** Where to start servers that Pods must reach. */
  readonly network: Network;
  /** Cuts the node's power and deletes its Node, as when a cloud takes a machine back. */
  removeNode(): Promise<void>;
  /** After `removeNode`, boots a node with a new name, addresses and disk. Resolves to its name once it is ready. */
  addNode(): Promise<string>;
  /** Text that explains a failure: Pods, events, logs and the node's console. */
  describe(): Promise<string>;
}

interface NodeStatus {
  readonly status?: { readonly conditions?: readonly { type: string; status: string; message: string }[] };
}

/** A boot takes about 40 s of processor time, and a busy machine can stretch that to minutes. */
const BOOT_TIMEOUT_MS = 10 * 60_000;

/**
 * Starts a control plane with its controllers and scheduler, and one real node in an emulated machine. All are in a
 * network namespace with no route out, and the API server answers on this machine's loopback too. There is no DNS.
 */
export async function startCluster(options: ClusterOptions): Promise<Cluster> {
  const network = await createNetwork();
  try {
    return await startIn(network, await options.images(network));
  } catch (error) {
    await network.stop();
    throw error;
  }
}

async function startIn(network: Network, images: readonly NodeImage[]): Promise<Cluster> {
  const plane = await startControlPlane({
    network,
    controllers: true,
    apiServerFlags: [
      '--bind-address=0.0.0.0',
      `--advertise-address=${network.address}`,
      '--endpoint-reconciler-type=lease',
      `--service-cluster-ip-range=${SERVICE_RANGE}`,
      '--authorization-mode=Node',
      '--enable-admission-plugins=NodeRestriction',
      '--kubelet-preferred-address-types=InternalIP',
    ],
    hosts: [network.address, SERVICE_RANGE.replace(/0\/\d+$/, '1')],
  });
  const kubeconfigOf = impersonating(plane, network.address);
  const scheduler = network.start('kube-scheduler', [
    `--kubeconfig=${network.folder.write('scheduler.kubeconfig', kubeconfigOf('system:kube-scheduler'))}`,
    '--secure-port=0',
    '--leader-elect=false',
  ]);
  const disk = await writeGuestDisk(network, guestFiles(kubeconfigOf), images);

  let guest: Guest | undefined;
  let bootCount = 0;
  const cluster: Cluster = {
    ...plane,
    network,
    async removeNode() {
      if (!guest) throw new Error('the cluster has no node');
      const { name } = guest;
      await guest.stop();
      guest = undefined;
      await plane.kubectl(['delete', 'node', name]);
    },
    async addNode() {
      if (guest) throw new Error(`the cluster can have one node, and it has ${guest.name}`);
      guest = await bootGuest(network, disk, ++bootCount);
      await untilReady(plane, guest);
      return guest.name;
    },
    async describe() {
      const parts = [
        await describeCluster(plane),
        section('Scheduler', scheduler.output(), 10),
        section("The node's console", guest ? consoleOf(guest) : 'There is no node.', 80),
      ];
      return parts.join('\n');
    },
    async stop() {
      await plane.stop();
      await network.stop();
    },
  };
  await cluster.addNode();
  return cluster;
}

/** Each component acts as its own user, with that user's rights alone, by way of the administrator's token. */
function impersonating({ url, ca, token }: ControlPlane, address: string): KubeconfigOf {
  const cluster = { server: `https://${address}:${new URL(url).port}`, 'certificate-authority-data': btoa(ca) };
  return (user, groups) =>
    JSON.stringify({
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'local',
      contexts: [{ name: 'local', context: { cluster: 'local', user: 'local' } }],
      clusters: [{ name: 'local', cluster }],
      users: [{ name: 'local', user: { token, as: user, 'as-groups': groups } }],
    });
}

async function untilReady(plane: ControlPlane, guest: Guest): Promise<void> {
  const check = async (): Promise<void> => {
    const { body } = await plane.request<NodeStatus>('GET', `/api/v1/nodes/${guest.name}`);
    const ready = body.status?.conditions?.find(({ type }) => type === 'Ready');
    if (ready?.status !== 'True') throw new Error(ready?.message ?? body.message);
  };
  try {
    await guest.until(check, BOOT_TIMEOUT_MS);
  } catch (cause) {
    throw new Error(`${guest.name} did not get ready\n${section('Its console', consoleOf(guest), 80)}`, { cause });
  }
}
