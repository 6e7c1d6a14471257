import { getField, isObject } from '@kube-usher/admission-types';
import type { Path } from '@kube-usher/documents';
import { elementType, memberType, type FieldType } from '@kube-usher/kubernetes';
import { holds } from '../holds.ts';

type Values = Readonly<Record<string, readonly unknown[]>>;

const FILE_MODE: Values = { defaultMode: [0o644] };
const PULL_POLICIES = ['IfNotPresent', 'Always'];

/** By type and field, the values that the API server fills in. */
const API_DEFAULTS: Readonly<Record<string, Values>> = {
  Container: {
    imagePullPolicy: PULL_POLICIES,
    terminationMessagePath: ['/dev/termination-log'],
    terminationMessagePolicy: ['File'],
  },
  ContainerPort: { protocol: ['TCP'] },
  ContainerResizePolicy: { resourceName: ['cpu', 'memory'], restartPolicy: ['NotRequired'] },
  Probe: { timeoutSeconds: [1], periodSeconds: [10], successThreshold: [1], failureThreshold: [3] },
  HTTPGetAction: { path: ['/'], scheme: ['HTTP'] },
  ObjectFieldSelector: { apiVersion: ['v1'] },
  ResourceFieldSelector: { divisor: ['0'] },
  FileKeySelector: { optional: [false] },
  ConfigMapVolumeSource: FILE_MODE,
  DownwardAPIVolumeSource: FILE_MODE,
  ProjectedVolumeSource: FILE_MODE,
  SecretVolumeSource: FILE_MODE,
  ServiceAccountTokenProjection: { expirationSeconds: [3600] },
  ImageVolumeSource: { pullPolicy: PULL_POLICIES },
  PersistentVolumeClaimSpec: { volumeMode: ['Filesystem'] },
  AzureDiskVolumeSource: { cachingMode: ['ReadWrite'], fsType: ['ext4'], kind: ['Shared'], readOnly: [false] },
  ISCSIVolumeSource: { iscsiInterface: ['default'] },
  RBDVolumeSource: { pool: ['rbd'], user: ['admin'], keyring: ['/etc/ceph/keyring'] },
  ScaleIOVolumeSource: { storageMode: ['ThinProvisioned'], fsType: ['xfs'] },
};

/** Values that can only take rights away. */
const TIGHTENINGS: Readonly<Record<string, Values>> = {
  SecurityContext: {
    allowPrivilegeEscalation: [false],
    privileged: [false],
    procMount: ['Default'],
    readOnlyRootFilesystem: [true],
    runAsNonRoot: [true],
  },
  SeccompProfile: { type: ['RuntimeDefault'] },
  AppArmorProfile: { type: ['RuntimeDefault'] },
  VolumeMount: { readOnly: [true] },
};

/** The first field that `actual` has beyond `allowed`, other than an API default or a tightening. */
export function surplusOf(actual: unknown, allowed: unknown, type: FieldType, field = ''): Path | undefined {
  if (actual == null || (allowed == null && actual === '')) return undefined;
  if (Array.isArray(actual)) return surplusEntry(actual, allowed, elementType(type, '[]') ?? 'any');
  if (!isObject(actual)) return allowed != null && holds(actual, allowed, type, field) ? undefined : [];

  for (const key in actual) {
    const expected = getField(allowed, key);
    if (isHarmless(type, key, actual[key])) continue;
    const path = surplusOf(actual[key], expected, memberType(type, key), key);
    if (path) return [key, ...path];
  }
  return undefined;
}

function isHarmless(type: FieldType, key: string, value: unknown): boolean {
  if (typeof type !== 'string') return false;
  const lists = (table: typeof API_DEFAULTS): boolean =>
    (getField(table[type], key) as readonly unknown[] | undefined)?.includes(value) === true;
  return lists(API_DEFAULTS) || lists(TIGHTENINGS) || (type === 'Capabilities' && key === 'drop');
}

/** Each allowed entry answers for one actual entry, so a repeat is surplus. */
function surplusEntry(actual: readonly unknown[], allowed: unknown, type: FieldType): Path | undefined {
  const unused = new Set<{ entry: unknown }>(
    Array.isArray(allowed) ? allowed.map((entry: unknown) => ({ entry })) : [],
  );
  const index = actual.findIndex((own) => {
    for (const candidate of unused) {
      if (holds(own, candidate.entry, type) && !surplusOf(own, candidate.entry, type)) return !unused.delete(candidate);
    }
    return !isObject(own) || surplusOf(own, undefined, type) !== undefined;
  });
  return index === -1 ? undefined : [index];
}
