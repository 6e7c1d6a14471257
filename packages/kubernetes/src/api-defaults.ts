// What the API server fills in as it decodes an object, for the kinds that policies most often read.
import { getField, isObject, type JsonObject, type KubernetesObject } from '@kube-usher/admission-types';
import { withPodDefaults, withTypeDefaults } from './pod-defaults.ts';
import { withPodTemplate } from './pod-template.ts';
import { entriesOf } from './pod.ts';
import { podTemplateOf } from './workload.ts';

type SpecDefaults = (spec: JsonObject) => JsonObject;

const SPECS: Readonly<Record<string, SpecDefaults>> = {
  'apps/v1 Deployment': (spec) => ({
    replicas: 1,
    revisionHistoryLimit: 10,
    progressDeadlineSeconds: 600,
    ...spec,
    strategy: rolling(spec.strategy, { maxUnavailable: '25%', maxSurge: '25%' }),
  }),
  'apps/v1 StatefulSet': (spec) => ({
    replicas: 1,
    revisionHistoryLimit: 10,
    podManagementPolicy: 'OrderedReady',
    serviceName: '',
    ...spec,
    updateStrategy: rolling(spec.updateStrategy, { partition: 0 }),
    persistentVolumeClaimRetentionPolicy: {
      whenDeleted: 'Retain',
      whenScaled: 'Retain',
      ...present(spec.persistentVolumeClaimRetentionPolicy),
    },
  }),
  'apps/v1 DaemonSet': (spec) => ({
    revisionHistoryLimit: 10,
    ...spec,
    updateStrategy: rolling(spec.updateStrategy, { maxUnavailable: 1, maxSurge: 0 }),
  }),
  'apps/v1 ReplicaSet': (spec) => ({ replicas: 1, ...spec }),
  'v1 ReplicationController': (spec) => ({
    replicas: 1,
    selector: getField(getField(spec.template, 'metadata'), 'labels'),
    ...spec,
  }),
  'batch/v1 Job': (spec) => ({
    parallelism: 1,
    ...(spec.parallelism === undefined && { completions: 1 }),
    backoffLimit: spec.backoffLimitPerIndex === undefined ? 6 : 2 ** 31 - 1,
    completionMode: 'NonIndexed',
    suspend: false,
    manualSelector: false,
    podReplacementPolicy: spec.podFailurePolicy ? 'Failed' : 'TerminatingOrFailed',
    ...spec,
  }),
  'batch/v1 CronJob': (spec) => ({
    concurrencyPolicy: 'Allow',
    suspend: false,
    successfulJobsHistoryLimit: 3,
    failedJobsHistoryLimit: 1,
    ...spec,
  }),
  'v1 PersistentVolumeClaim': (spec) => withTypeDefaults(spec, 'PersistentVolumeClaimSpec'),
  'v1 Service': (spec) => ({
    type: 'ClusterIP',
    sessionAffinity: 'None',
    ...(spec.type !== 'ExternalName' && { internalTrafficPolicy: 'Cluster' }),
    ...((spec.type === 'NodePort' || spec.type === 'LoadBalancer') && { externalTrafficPolicy: 'Cluster' }),
    ...(spec.type === 'LoadBalancer' && { allocateLoadBalancerNodePorts: true }),
    ...spec,
    ...(Array.isArray(spec.ports) && {
      ports: entriesOf<JsonObject>(spec.ports).map((port) => ({ protocol: 'TCP', targetPort: port.port, ...port })),
    }),
  }),
};

/** Kinds that take their template's labels when they have none. */
const LABELLED_LIKE_PODS = ['batch/v1 Job', 'v1 ReplicationController'];

function present(value: unknown): JsonObject {
  return isObject(value) ? Object.fromEntries(Object.entries(value).filter(([, field]) => field != null)) : {};
}

function rolling(given: unknown, parameters: JsonObject): JsonObject {
  const strategy: JsonObject = { type: 'RollingUpdate', ...present(given) };
  if (strategy.type !== 'RollingUpdate') return strategy;
  return { ...strategy, rollingUpdate: { ...parameters, ...present(strategy.rollingUpdate) } };
}

/** `apiVersion` and `kind` as one key. */
export function typeOf({ apiVersion = '', kind = '' }: KubernetesObject): string {
  return `${apiVersion} ${kind}`;
}

export function isPod(object: KubernetesObject): boolean {
  return object.kind === 'Pod' && object.apiVersion === 'v1';
}

export function isNamespace(object: KubernetesObject): boolean {
  return object.kind === 'Namespace' && object.apiVersion === 'v1';
}

/** The object as a webhook would get it. The argument does not change. */
export function withApiDefaults(given: KubernetesObject): KubernetesObject {
  if (isPod(given)) return withPodDefaults(given);
  const type = typeOf(given);
  const metadata = withTypeDefaults(present(given.metadata), 'ObjectMeta');
  const object: JsonObject = { ...given, metadata };
  if (isNamespace(given))
    metadata.labels = { ...present(metadata.labels), 'kubernetes.io/metadata.name': metadata.name };
  if (type === 'v1 Secret') return withSecretDefaults(object);
  if (SPECS[type]) object.spec = SPECS[type](present(object.spec));

  const own = podTemplateOf(object);
  if (!own) return object;
  const template = withTypeDefaults(own, 'Pod');
  if (LABELLED_LIKE_PODS.includes(type) && template.metadata?.labels) metadata.labels ??= template.metadata.labels;
  return withPodTemplate(object, template);
}

function withSecretDefaults({ stringData, ...secret }: JsonObject): JsonObject {
  const encoded = Object.entries(present(stringData)).map(([key, text]): [string, string] => [
    key,
    Buffer.from(String(text)).toString('base64'),
  ]);
  const data = encoded.length > 0 && { data: { ...present(secret.data), ...Object.fromEntries(encoded) } };
  return { type: 'Opaque', ...secret, ...data };
}
