// A container adds no capability beyond those that runtimes grant by default, less NET_RAW.
import { quote } from '@kube-usher/admission-types';
import { listOf, type Check } from '../check.ts';

export const BASELINE_CAPABILITIES: readonly unknown[] = [
  'AUDIT_WRITE',
  'CHOWN',
  'DAC_OVERRIDE',
  'FOWNER',
  'FSETID',
  'KILL',
  'MKNOD',
  'NET_BIND_SERVICE',
  'SETFCAP',
  'SETGID',
  'SETPCAP',
  'SETUID',
  'SYS_CHROOT',
];

/** A rule that refuses some of the capabilities that a container adds. */
export function refuseAdded(isRefused: (capability: unknown) => boolean): NonNullable<Check['container']> {
  return ({ securityContext }, scope) => {
    listOf(securityContext?.capabilities?.add).forEach((capability, index) => {
      if (!isRefused(capability)) return;
      scope.report(
        ['securityContext', 'capabilities', 'add', index],
        `adds the capability ${quote(capability)}; remove it from securityContext.capabilities.add`,
      );
    });
  };
}

export const capabilitiesBaseline: Check = {
  id: 'capabilities_baseline',
  level: 'baseline',
  linuxOnly: true,
  container: refuseAdded((capability) => !BASELINE_CAPABILITIES.includes(capability)),
};
