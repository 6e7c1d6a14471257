// The guest's init, and the configuration of its programs.

export const PAUSE_IMAGE = 'localhost/pause:1';

/** The guest's first process. The kernel's command line gives it NODE, ADDRESS, GATEWAY and POD_RANGE. */
const INIT = `#!/bin/sh
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mkdir -p /dev /proc /sys /run /tmp /var/log /var/lib/kubelet
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t tmpfs run /run
mkdir /dev/pts /dev/shm
mount -t devpts pts /dev/pts
mount -t tmpfs shm /dev/shm
mount --make-rshared /
ln -s /run /var/run
# The kubelet looks up the root file system's device under this name.
ln -s nvme0n1 /dev/root

echo "init: the clock source is $(cat /sys/devices/system/clocksource/clocksource0/current_clocksource)"

# kube-proxy exits if it cannot set the timeouts of nf_conntrack.
modprobe -a virtio_pci virtio_net overlay veth nf_conntrack
hostname "$NODE"
ip link set lo up
ip address add "$ADDRESS/24" dev eth0
ip link set eth0 up
ip route add default via "$GATEWAY"
echo 1 > /proc/sys/net/ipv4/ip_forward
sed -i "s|@NODE@|$NODE|; s|@POD_RANGE@|$POD_RANGE|" /etc/kubernetes/kubelet.kubeconfig /etc/cni/net.d/pods.conflist

# Go's garbage collector is costly under emulation.
export GOGC=400
# As systemd would, start each program again when it exits. A kubelet does so when it cannot register.
keep() { while :; do "$@"; echo "init: $1 exited with $?"; sleep 1; done; }
keep containerd --log-level=warn &
keep kube-proxy --kubeconfig=/etc/kubernetes/proxy.kubeconfig --cluster-cidr="$POD_RANGE" --conntrack-max-per-core=0 &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.5; done
keep kubelet --config=/etc/kubernetes/kubelet.json --kubeconfig=/etc/kubernetes/kubelet.kubeconfig \\
  --node-ip="$ADDRESS" --housekeeping-interval=10m &
wait
`;

const CONTAINERD = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "/etc/cni/net.d" }
`;

const KUBELET = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  cgroupDriver: 'cgroupfs',
  // Containers keep their own limits. Groups above them would cost the kubelet a scan every two seconds.
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
  // The API server has no client certificate to show, and nothing outside the network namespace can reach the kubelet.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  // Nothing answers there, but without an address every Pod would earn a warning.
  clusterDNS: ['10.96.0.10'],
  resolvConf: '',
  // An edited ConfigMap reaches a Pod within this time. The default is a minute.
  syncFrequency: '15s',
  localStorageCapacityIsolation: false,
  // An image that was removed could not be pulled again.
  imageGCHighThresholdPercent: 100,
  evictionHard: { 'memory.available': '50Mi' },
};

const POD_NETWORK = {
  cniVersion: '1.0.0',
  name: 'pods',
  plugins: [{ type: 'ptp', ipam: { type: 'host-local', subnet: '@POD_RANGE@', routes: [{ dst: '0.0.0.0/0' }] } }],
};

/** Gives the text of a kubeconfig for a user. */
export type KubeconfigOf = (user: string, groups?: readonly string[]) => string;

/** The files to lay over the guest's root, by path. */
export function guestFiles(kubeconfigOf: KubeconfigOf): Record<string, string> {
  return {
    init: INIT,
    'etc/passwd': 'root:x:0:0::/:/bin/sh\n',
    'etc/group': 'root:x:0:\n',
    'etc/hosts': '127.0.0.1 localhost\n',
    'etc/resolv.conf': '',
    'etc/machine-id': `${'1'.repeat(32)}\n`,
    'etc/containerd/config.toml': CONTAINERD,
    'etc/cni/net.d/pods.conflist': JSON.stringify(POD_NETWORK),
    'etc/kubernetes/kubelet.json': JSON.stringify(KUBELET),
    'etc/kubernetes/kubelet.kubeconfig': kubeconfigOf('system:node:@NODE@', ['system:nodes']),
    'etc/kubernetes/proxy.kubeconfig': kubeconfigOf('system:kube-proxy'),
  };
}
