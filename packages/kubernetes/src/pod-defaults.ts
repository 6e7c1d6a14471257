// A Pod or Pod template as the API server hands it to a webhook: decoded, given its defaults, and encoded again.
import { getField, isObject, setField, type JsonObject } from '@kube-usher/admission-types';
import { elementType, fieldsOf } from './field-types.ts';
import { parseImageReference } from './image-reference.ts';
import { podTotal } from './pod-total.ts';
import type { Container, Pod, PodSpec } from './pod-types.generated.ts';
import { containersOf, entriesOf } from './pod.ts';
import { canonicalQuantity, formatQuantity } from './quantity-format.ts';

const FILE_MODE = { defaultMode: 0o644 };
const CONTAINER = { terminationMessagePath: '/dev/termination-log', terminationMessagePolicy: 'File' };

/** By the name of the type in Kubernetes' API. */
const DEFAULTS: Readonly<Record<string, (own: JsonObject) => JsonObject>> = {
  PodSpec: (spec) => ({
    dnsPolicy: 'ClusterFirst',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    securityContext: {},
    terminationGracePeriodSeconds: 30,
    serviceAccountName: spec.serviceAccount,
    serviceAccount: spec.serviceAccountName,
  }),
  Container: ({ image }) => ({ ...CONTAINER, imagePullPolicy: pullPolicyFor(image), resources: {} }),
  ContainerPort: () => ({ protocol: 'TCP' }),
  Probe: () => ({ timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 }),
  HTTPGetAction: () => ({ path: '/', scheme: 'HTTP' }),
  GRPCAction: () => ({ service: '' }),
  ObjectFieldSelector: () => ({ apiVersion: 'v1' }),
  ResourceFieldSelector: () => ({ divisor: '0' }),
  FileKeySelector: () => ({ optional: false }),
  Volume: (volume) => (Object.keys(volume).length === 1 ? { emptyDir: {} } : {}),
  SecretVolumeSource: () => FILE_MODE,
  ConfigMapVolumeSource: () => FILE_MODE,
  DownwardAPIVolumeSource: () => FILE_MODE,
  ProjectedVolumeSource: () => FILE_MODE,
  ServiceAccountTokenProjection: () => ({ expirationSeconds: 3600 }),
  HostPathVolumeSource: () => ({ type: '' }),
  ImageVolumeSource: ({ reference }) => ({ pullPolicy: pullPolicyFor(reference) }),
  PersistentVolumeClaimSpec: () => ({ volumeMode: 'Filesystem', resources: {} }),
  AzureDiskVolumeSource: () => ({ cachingMode: 'ReadWrite', fsType: 'ext4', kind: 'Shared', readOnly: false }),
  ISCSIVolumeSource: () => ({ iscsiInterface: 'default' }),
  RBDVolumeSource: () => ({ pool: 'rbd', user: 'admin', keyring: '/etc/ceph/keyring' }),
  ScaleIOVolumeSource: () => ({ storageMode: 'ThinProvisioned', fsType: 'xfs' }),
};

/** Fields that Go holds by value, so that their `false` or `0` is not written. */
const DROPPED_WHEN_ZERO = new Set(
  `hostNetwork hostPID hostIPC stdin stdinOnce tty readOnly hostPort
  initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold`.split(/\s+/),
);

/** Strings that are written even when empty. */
const KEPT_WHEN_EMPTY = new Set(['storageClassName', 'HTTPHeader.value', 'PodDNSConfigOption.value', 'Sysctl.value']);

/** Whether the API server does not store this field's `false` or `0`. For any other, absent means something else. */
export function isDroppedWhenZero(field: string): boolean {
  return DROPPED_WHEN_ZERO.has(field);
}

function pullPolicyFor(image: unknown): string {
  const reference = parseImageReference(image);
  const isLatest = reference && (reference.tag ?? (reference.digest ? '' : 'latest')) === 'latest';
  return isLatest ? 'Always' : 'IfNotPresent';
}

/** A copy with the defaults of a type such as `Pod`. What has the wrong type, or is not known, stays as it is. */
export function withTypeDefaults<T>(value: T, type: string): T {
  return decode(value, type) as T;
}

function decode(value: unknown, type: string): unknown {
  if (type === 'quantity') return canonicalQuantity(value);
  if (typeof value !== 'object' || value === null || type === 'any') return value;
  if (Array.isArray(value)) {
    const item = elementType(type, '[]') ?? 'any';
    return value.map((entry) => decode(entry, item));
  }
  const fields = fieldsOf(type);
  const mapped = elementType(type, '{}');
  const result: JsonObject = {};
  // Go writes a map in order of key, which is then the order in which a template loops over it.
  for (const key of mapped ? Object.keys(value).sort() : Object.keys(value)) {
    const own = (value as JsonObject)[key];
    const member = mapped ?? (getField(fields, key) as string | undefined) ?? 'any';
    if (own != null && (mapped || !isOmitted(own, key, member, type))) setField(result, key, decode(own, member));
  }
  const defaults = DEFAULTS[type]?.(result);
  for (const key in defaults) if (defaults[key] !== undefined) result[key] ??= defaults[key];
  return result;
}

function isOmitted(value: unknown, field: string, type: string, parent: string): boolean {
  if (value === '') return !KEPT_WHEN_EMPTY.has(field) && !KEPT_WHEN_EMPTY.has(`${parent}.${field}`);
  if (value === false || value === 0) return DROPPED_WHEN_ZERO.has(field) && parent !== 'CSIVolumeSource';
  if (Array.isArray(value)) return value.length === 0;
  return type.endsWith('{}') && isObject(value) && Object.keys(value).length === 0;
}

/** The defaults of a template, and those that only a Pod gets. */
export function withPodDefaults(given: Pod): Pod {
  const pod = withTypeDefaults(given, 'Pod');
  const { spec } = pod;
  if (!isObject(spec)) return pod;
  spec.enableServiceLinks ??= true;
  for (const container of containersOf(spec)) fillAsInPod(container, spec);
  requestPodLimits(spec);
  return pod;
}

/** A copy of the container with the defaults that it gets in this Pod. */
export function withContainerDefaults(given: Container, { spec }: Pod): Container {
  const container = withTypeDefaults(given, 'Container');
  fillAsInPod(container, spec);
  return container;
}

function fillAsInPod({ resources, ports }: Container, spec: PodSpec | undefined): void {
  if (isObject(resources?.limits)) resources.requests = { ...resources.limits, ...resources.requests };
  if (spec?.hostNetwork) for (const port of entriesOf(ports)) port.hostPort ??= port.containerPort;
}

/** With limits of its own, a Pod requests what its containers do, or else those limits. */
function requestPodLimits(spec: PodSpec): void {
  const { resources } = spec;
  if (!isObject(resources?.limits)) return;
  const totals = ['cpu', 'memory'].flatMap((resource): [string, string][] => {
    const total = podTotal(spec, 'requests', resource);
    return total ? [[resource, formatQuantity(total.value, total.like)]] : [];
  });
  resources.requests = { ...resources.limits, ...Object.fromEntries(totals), ...resources.requests };
}
