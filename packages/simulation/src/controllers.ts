// What each controller makes of a workload. What a cluster draws at random, or hashes, has a fixed stand-in here.
import {
  getField,
  TextMap,
  type JsonObject,
  type KubernetesObject,
  type ObjectMeta,
  type UserInfo,
} from '@kube-usher/admission-types';
import {
  entriesOf,
  nameOf,
  podTemplateOf,
  typeOf,
  type Container,
  type NewObjectFacts,
  type Pod,
  type PodSpec,
} from '@kube-usher/kubernetes';

const UID = '00000000-0000-0000-0000-000000000000';
const HASH = 'xxxxxxxxxx';
const NODE = 'node';
/** Minutes since 1970, after which a CronJob names its Job. */
const SCHEDULED_TIME = 30_000_000;
const COMPLETION_INDEX = 'batch.kubernetes.io/job-completion-index';

export const RANDOM_SUFFIX = 'xxxxx';

export interface Creation {
  readonly object: KubernetesObject;
  /** The controller's account. */
  readonly user: UserInfo;
}

interface Parent {
  readonly name: string;
  readonly metadata: ObjectMeta;
  readonly spec: JsonObject;
  readonly template: Pod;
}

const CONTROLLERS: Readonly<Record<string, readonly [account: string, create: (parent: Parent) => Pod | JsonObject]>> =
  {
    'apps/v1 Deployment': ['deployment-controller', replicaSetOf],
    'apps/v1 ReplicaSet': ['replicaset-controller', podOf],
    'v1 ReplicationController': ['replication-controller', podOf],
    'apps/v1 StatefulSet': ['statefulset-controller', statefulPodOf],
    'apps/v1 DaemonSet': ['daemon-set-controller', daemonPodOf],
    'batch/v1 CronJob': ['cronjob-controller', jobOf],
    'batch/v1 Job': ['job-controller', jobPodOf],
  };

/** The first object that a stored workload's controller creates: a Pod, a ReplicaSet or a Job. */
export function childOf(workload: KubernetesObject): Creation | undefined {
  const controller = CONTROLLERS[typeOf(workload)];
  const template = podTemplateOf(workload);
  if (!controller || !template) return undefined;
  const [account, create] = controller;
  const { apiVersion = '', kind = '', metadata = {} } = workload;
  const { name = '', namespace, uid = UID } = metadata;
  const child = create({ name, metadata, spec: getField(workload, 'spec') as JsonObject, template }) as Pod;
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
  return {
    object: { ...child, metadata: { ...child.metadata, namespace, ownerReferences } },
    user: {
      username: `system:serviceaccount:kube-system:${account}`,
      groups: ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated'],
    },
  };
}

/** Stand-ins for what the API server draws for a new object. */
export function newObjectFacts({ metadata }: KubernetesObject, user: UserInfo, now: number): NewObjectFacts {
  const prefix = getField(metadata, 'generateName');
  const name = metadata?.name ?? (typeof prefix === 'string' ? `${prefix.slice(0, 58)}${RANDOM_SUFFIX}` : undefined);
  return { name, uid: UID, time: new Date(now).toISOString().replace(/\.\d+/, ''), user };
}

function labelled(pod: Pod, labels: Record<string, string>): Pod {
  return { ...pod, metadata: { ...pod.metadata, labels: { ...pod.metadata?.labels, ...labels } } };
}

function podOf({ name, template }: Parent, spec?: Partial<PodSpec>): Pod {
  const { labels, annotations, finalizers } = template.metadata ?? {};
  const metadata = { generateName: `${name}-`, labels, annotations, finalizers };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: { ...template.spec, ...spec } };
}

function replicaSetOf({ name, metadata, spec, template }: Parent): JsonObject {
  const hash = { 'pod-template-hash': HASH };
  const hashed = labelled(template, hash);
  const matchLabels = { ...(getField(spec.selector, 'matchLabels') as JsonObject), ...hash };
  return {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: { name: `${name}-${HASH}`, labels: hashed.metadata?.labels, annotations: metadata.annotations },
    spec: { replicas: spec.replicas, selector: { ...(spec.selector as JsonObject), matchLabels }, template: hashed },
  };
}

function jobOf({ name, spec: { jobTemplate } }: Parent): JsonObject {
  const { labels, annotations } = (getField(jobTemplate, 'metadata') ?? {}) as ObjectMeta;
  const metadata = { name: `${name}-${SCHEDULED_TIME}`, labels, annotations };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: getField(jobTemplate, 'spec') };
}

function jobPodOf(parent: Parent): Pod {
  const pod = podOf(parent);
  const finalizers = [...(pod.metadata?.finalizers ?? []), 'batch.kubernetes.io/job-tracking'];
  if (parent.spec.completionMode !== 'Indexed') return { ...pod, metadata: { ...pod.metadata, finalizers } };

  const index = { [COMPLETION_INDEX]: '0' };
  const fieldRef = { fieldPath: `metadata.labels['${COMPLETION_INDEX}']` };
  const withIndex = (container: Container): Container =>
    entriesOf(container.env).some(({ name }) => name === 'JOB_COMPLETION_INDEX')
      ? container
      : { ...container, env: [...entriesOf(container.env), { name: 'JOB_COMPLETION_INDEX', valueFrom: { fieldRef } }] };
  const { metadata, spec } = labelled(pod, index);
  return {
    ...pod,
    metadata: {
      ...metadata,
      generateName: `${parent.name}-0-`,
      annotations: { ...metadata?.annotations, ...index },
      finalizers,
    },
    spec: {
      ...spec,
      hostname: `${parent.name}-0`,
      initContainers: entriesOf(spec?.initContainers).map(withIndex),
      containers: entriesOf(spec?.containers).map(withIndex),
    },
  };
}

function statefulPodOf(parent: Parent): Pod {
  const { spec, template } = parent;
  const ordinal = String(Number(getField(spec.ordinals, 'start') ?? 0));
  const name = `${parent.name}-${ordinal}`;
  const claims = entriesOf(spec.volumeClaimTemplates as KubernetesObject[]).map(({ metadata }) => ({
    name: metadata?.name ?? '',
    persistentVolumeClaim: { claimName: `${metadata?.name ?? ''}-${name}` },
  }));
  const claimed = new TextMap(claims.map((claim) => [nameOf(claim), true]));
  const others = entriesOf(template.spec?.volumes).filter((own) => !claimed.has(nameOf(own)));
  const pod = labelled(
    podOf(parent, { hostname: name, subdomain: spec.serviceName as string, volumes: [...claims, ...others] }),
    {
      'controller-revision-hash': `${parent.name}-${HASH}`,
      'statefulset.kubernetes.io/pod-name': name,
      'apps.kubernetes.io/pod-index': ordinal,
    },
  );
  return { ...pod, metadata: { ...pod.metadata, name } };
}

function daemonPodOf(parent: Parent): Pod {
  const { tolerations: own, affinity, hostNetwork } = parent.template.spec ?? {};
  const tolerate = (effect: string, ...taints: string[]): NonNullable<PodSpec['tolerations']> =>
    taints.map((taint) => ({ key: `node.kubernetes.io/${taint}`, operator: 'Exists', effect }));
  const tolerations = [...entriesOf(own)];
  for (const added of [
    ...tolerate('NoExecute', 'not-ready', 'unreachable'),
    ...tolerate('NoSchedule', 'disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'),
    ...(hostNetwork ? tolerate('NoSchedule', 'network-unavailable') : []),
  ]) {
    const at = tolerations.findIndex(
      ({ key, operator, effect }) => key === added.key && operator === added.operator && effect === added.effect,
    );
    tolerations[at === -1 ? tolerations.length : at] = added;
  }
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [NODE] }] }];
  const nodeAffinity = {
    ...affinity?.nodeAffinity,
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
  };
  return labelled(podOf(parent, { tolerations, affinity: { ...affinity, nodeAffinity } }), {
    'controller-revision-hash': HASH,
    'pod-template-generation': '1',
  });
}
