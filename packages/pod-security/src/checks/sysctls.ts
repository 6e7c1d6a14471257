// A Pod sets only those sysctls that can affect neither the node nor other Pods.
import { quote } from '@kube-usher/admission-types';
import { listOf, type Check } from '../check.ts';

/** Each safe sysctl, with the first policy version that allows it. */
const SAFE_SINCE: ReadonlyMap<unknown, number> = new Map([
  ['kernel.shm_rmid_forced', 0],
  ['net.ipv4.ip_local_port_range', 0],
  ['net.ipv4.ip_unprivileged_port_start', 0],
  ['net.ipv4.ping_group_range', 0],
  ['net.ipv4.tcp_syncookies', 0],
  ['net.ipv4.ip_local_reserved_ports', 27],
  ['net.ipv4.tcp_fin_timeout', 29],
  ['net.ipv4.tcp_keepalive_intvl', 29],
  ['net.ipv4.tcp_keepalive_probes', 29],
  ['net.ipv4.tcp_keepalive_time', 29],
  ['net.ipv4.tcp_rmem', 32],
  ['net.ipv4.tcp_wmem', 32],
  ['net.ipv4.tcp_notsent_lowat', 37],
  ['net.ipv4.tcp_slow_start_after_idle', 37],
]);

export const sysctls: Check = {
  id: 'sysctls',
  level: 'baseline',
  pod({ spec }, scope) {
    listOf(spec?.securityContext?.sysctls).forEach((sysctl, index) => {
      if ((SAFE_SINCE.get(sysctl?.name) ?? Infinity) <= scope.minor) return;
      scope.report(
        ['spec', 'securityContext', 'sysctls', index, 'name'],
        `sets the sysctl ${quote(sysctl?.name)}; remove it from securityContext.sysctls`,
      );
    });
  },
};
