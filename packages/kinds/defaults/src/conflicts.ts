// Defaults that are held back, because with what the Pod already says they would override it or make it invalid.
import { getField, isObject, type JsonObject } from '@kube-usher/admission-types';
import { containersOf, entriesOf, isWindowsPod, type Container, type Pod } from '@kube-usher/kubernetes';

export interface ContainerInPod {
  readonly pod: Pod;
  readonly container: Container;
  readonly list: 'initContainers' | 'containers';
}

interface Conflict<Target> {
  /** Paths in a Pod's spec or in a container, with a space between steps. */
  readonly fields: readonly string[];
  readonly why: string;
  holds(target: Target, value: unknown, field: string): boolean;
}

/** One conflict, for one field that a document has. */
export interface Guard<Target> {
  readonly path: readonly string[];
  readonly why: string;
  holds(target: Target): boolean;
}

const security = (fields: string): string[] => fields.split(' ').map((field) => `securityContext ${field}`);
const LINUX_IN_BOTH = security('runAsUser runAsGroup seLinuxOptions seccompProfile appArmorProfile');
const HOST_NAMESPACES = ['hostNetwork', 'hostPID', 'hostIPC'] as const;

const isAnnotated = (pod: Pod, key: string): boolean => getField(pod.metadata?.annotations, key) !== undefined;
const isRoot = ({ securityContext }: Container): boolean => securityContext?.runAsUser === 0;

export const POD_CONFLICTS: readonly Conflict<Pod>[] = [
  {
    fields: [
      ...LINUX_IN_BOTH,
      ...security('fsGroup fsGroupChangePolicy sysctls supplementalGroups supplementalGroupsPolicy'),
      ...security('seLinuxChangePolicy'),
      ...['hostUsers', 'hostPID', 'hostIPC', 'shareProcessNamespace'],
    ],
    why: 'the Pod runs on Windows',
    holds: isWindowsPod,
  },
  {
    fields: ['os name', 'nodeSelector kubernetes.io/os'],
    why: 'the Pod names another operating system',
    holds: (pod, os) => (isWindowsPod(pod) ? 'windows' : (pod.spec?.os?.name ?? os)) !== os,
  },
  {
    fields: security('windowsOptions'),
    why: 'the Pod runs on Linux',
    holds: ({ spec }) => spec?.os?.name === 'linux',
  },
  {
    fields: security('seccompProfile'),
    why: 'an annotation sets the profile',
    holds: (pod) => isAnnotated(pod, 'seccomp.security.alpha.kubernetes.io/pod'),
  },
  {
    fields: security('runAsNonRoot'),
    why: 'the Pod asks to run as root',
    holds: ({ spec }, value) =>
      value === true &&
      (spec?.securityContext?.runAsUser === 0 ||
        containersOf(spec).some((one) => isRoot(one) && one.securityContext?.runAsNonRoot !== false)),
  },
  {
    fields: security('runAsUser'),
    why: 'the Pod asks not to run as root',
    holds: ({ spec }, value) =>
      value === 0 && [spec, ...containersOf(spec)].some((one) => one?.securityContext?.runAsNonRoot === true),
  },
  {
    fields: ['hostUsers'],
    why: "the Pod uses the host's namespaces or a raw block device",
    holds: ({ spec }, value) =>
      value === false &&
      (HOST_NAMESPACES.some((field) => spec?.[field]) || containersOf(spec).some((one) => one.volumeDevices?.length)),
  },
  {
    fields: HOST_NAMESPACES,
    why: 'the Pod has a namespace of its own',
    holds: ({ spec }, _, field) =>
      spec?.hostUsers === false || (field === 'hostPID' && spec?.shareProcessNamespace === true),
  },
  {
    fields: ['shareProcessNamespace'],
    why: 'the Pod has hostPID',
    holds: ({ spec }, value) => value === true && spec?.hostPID === true,
  },
  {
    fields: security('sysctls'),
    why: "the Pod uses the host's namespaces",
    holds: ({ spec }) => spec?.hostNetwork === true || spec?.hostIPC === true,
  },
  { fields: ['schedulingGates'], why: 'the Pod has a node', holds: ({ spec }) => Boolean(spec?.nodeName) },
];

export const CONTAINER_CONFLICTS: readonly Conflict<ContainerInPod>[] = [
  {
    fields: [
      ...LINUX_IN_BOTH,
      ...security('capabilities readOnlyRootFilesystem privileged allowPrivilegeEscalation procMount'),
    ],
    why: 'the Pod runs on Windows',
    holds: ({ pod }) => isWindowsPod(pod),
  },
  {
    fields: security('windowsOptions'),
    why: 'the Pod runs on Linux',
    holds: ({ pod }) => pod.spec?.os?.name === 'linux',
  },
  {
    fields: [...LINUX_IN_BOTH, ...security('runAsNonRoot windowsOptions')],
    why: 'the Pod sets it for all its containers',
    holds: ({ pod }, _, field) => getField(pod.spec?.securityContext, field) != null,
  },
  {
    fields: security('seccompProfile'),
    why: 'an annotation sets the profile',
    holds: ({ pod, container }) => isAnnotated(pod, `container.seccomp.security.alpha.kubernetes.io/${container.name}`),
  },
  {
    fields: security('appArmorProfile'),
    why: 'an annotation sets the profile',
    holds: ({ pod, container }) => isAnnotated(pod, `container.apparmor.security.beta.kubernetes.io/${container.name}`),
  },
  {
    fields: security('runAsNonRoot'),
    why: 'the container asks to run as root',
    holds: ({ pod, container }) => (container.securityContext?.runAsUser ?? pod.spec?.securityContext?.runAsUser) === 0,
  },
  {
    fields: security('runAsUser'),
    why: 'the container asks not to run as root',
    holds: ({ pod, container }, value) =>
      value === 0 && (container.securityContext?.runAsNonRoot ?? pod.spec?.securityContext?.runAsNonRoot) === true,
  },
  {
    fields: security('allowPrivilegeEscalation'),
    why: 'the container is privileged or adds SYS_ADMIN',
    holds: ({ container: { securityContext } }, value) =>
      value === false &&
      (securityContext?.privileged === true || namesCapability(securityContext?.capabilities?.add, 'SYS_ADMIN')),
  },
  {
    fields: security('privileged'),
    why: 'the container forbids privilege escalation',
    holds: ({ container }, value) => value === true && container.securityContext?.allowPrivilegeEscalation === false,
  },
  {
    fields: security('procMount'),
    why: 'the Pod has no user namespace',
    holds: ({ pod }, value) => value === 'Unmasked' && pod.spec?.hostUsers !== false,
  },
  {
    fields: ['lifecycle', 'livenessProbe', 'readinessProbe', 'startupProbe', 'resizePolicy'],
    why: 'an init container that runs to its end cannot have it',
    holds: ({ container, list }) => list === 'initContainers' && container.restartPolicy !== 'Always',
  },
  {
    fields: ['resizePolicy'],
    why: 'the Pod is never restarted',
    holds: ({ pod }, policies) =>
      pod.spec?.restartPolicy === 'Never' &&
      entriesOf(policies as Container['resizePolicy']).some((one) => one.restartPolicy === 'RestartContainer'),
  },
  {
    fields: ['volumeMounts'],
    why: 'the Pod lacks a volume that it names',
    holds: ({ pod }, mounts) =>
      entriesOf(mounts as Container['volumeMounts']).some(
        (mount) => !entriesOf(pod.spec?.volumes).some((volume) => volume.name === mount.name),
      ),
  },
];

/** Runtimes take a capability's name in any case, and some with `CAP_` before it. */
export function namesCapability(list: unknown, capability: string): boolean {
  return (
    Array.isArray(list) &&
    list.some((name) => typeof name === 'string' && name.toUpperCase().replace(/^CAP_/, '') === capability)
  );
}

/** The conflicts that concern a partial spec or container, so that a review pays for no others. */
export function guardsFor<Target>(partial: unknown, conflicts: readonly Conflict<Target>[]): Guard<Target>[] {
  return conflicts.flatMap((conflict) =>
    conflict.fields.flatMap((field): Guard<Target>[] => {
      const path = field.split(' ');
      const value = path.reduce(getField, partial);
      const holds = (target: Target): boolean => conflict.holds(target, value, path.at(-1) ?? '');
      return value === undefined ? [] : [{ path, why: conflict.why, holds }];
    }),
  );
}

/** A copy without the field at `path`, and without the parents that this leaves empty. */
export function without(object: JsonObject, [step = '', ...rest]: readonly string[]): JsonObject {
  const { [step]: child, ...others } = object;
  const kept = rest.length > 0 && isObject(child) ? without(child, rest) : {};
  return Object.keys(kept).length > 0 ? { ...object, [step]: kept } : others;
}
