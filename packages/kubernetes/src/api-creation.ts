// What the API server does to a new object between the mutating webhooks and the validating ones, short of allocating
// addresses and ports. Kubernetes has this in each resource's PrepareForCreate, under pkg/registry.
import {
  getField,
  isEqual,
  valueAt,
  type JsonObject,
  type KubernetesObject,
  type UserInfo,
} from '@kube-usher/admission-types';
import { decodeAs } from './api-decoding.ts';
import { DEFAULTS, fill, objectAt, objectsIn, TEMPLATE_GENERATION, type Dropped } from './api-defaults.ts';
import { typeOf, withApiDefaults } from './api-kinds.ts';
import type { ApiKind } from './api-types.ts';
import type { Pod } from './pod-types.generated.ts';
import { containersOf } from './pod.ts';
import { isGuaranteed } from './qos.ts';
import { compareQuantities } from './quantity.ts';

/** What the cluster decides for one request. */
export interface NewObjectFacts {
  /** The object's own name, or the one that is made from its `generateName`. */
  readonly name: string | undefined;
  readonly uid: string;
  /** As in `creationTimestamp`. */
  readonly time: string;
  readonly user: UserInfo;
}

/** Changes a copy of `sent` in place. */
type Prepare = (own: JsonObject, facts: NewObjectFacts, sent: KubernetesObject) => void;

const APP_ARMOR_PREFIX = 'container.apparmor.security.beta.kubernetes.io/';

const PREPARATIONS: Readonly<Record<string, Prepare>> = {
  'v1 Pod'(own, { time }, sent) {
    const gated = {
      type: 'PodScheduled',
      status: 'False',
      reason: 'SchedulingGated',
      message: 'Scheduling is blocked due to non-empty scheduling gates',
      lastProbeTime: null,
      lastTransitionTime: time,
    };
    const conditions = (own as Pod).spec?.schedulingGates && [gated];
    const qosClass = valueAt(sent, ['status', 'qosClass']) ?? qosClassOf(own);
    own.status = { phase: 'Pending', ...(conditions && { conditions }), qosClass };
    selectByLabelKeys(own);
    copyAppArmorAnnotations(own);
  },
  'batch/v1 Job'(own, { name = '', uid }, sent) {
    const spec = objectAt(own, 'spec');
    if (spec.manualSelector === true) return;
    const selected = { 'batch.kubernetes.io/controller-uid': uid };
    const labels = objectAt(spec, 'template', 'metadata', 'labels');
    fill(labels, { ...selected, 'controller-uid': uid, 'batch.kubernetes.io/job-name': name, 'job-name': name });
    fill(objectAt(spec, 'selector', 'matchLabels'), selected);
    // A Job that took its template's labels as a default shares the one map with it.
    const taken = sent.metadata?.labels;
    if (taken && taken === valueAt(sent, ['spec', 'template', 'metadata', 'labels'])) {
      objectAt(own, 'metadata').labels = labels;
    }
  },
  'apps/v1 DaemonSet'(own) {
    const annotations = objectAt(own, 'metadata', 'annotations');
    if (Number(annotations[TEMPLATE_GENERATION]) < 1) annotations[TEMPLATE_GENERATION] = '1';
  },
  'v1 Namespace'(own) {
    const spec = objectAt(own, 'spec');
    const finalizers: unknown[] = Array.isArray(spec.finalizers) ? spec.finalizers : [];
    if (!finalizers.includes('kubernetes')) spec.finalizers = [...finalizers, 'kubernetes'];
    DEFAULTS.Namespace?.(own, own, 'none');
  },
  'v1 Service'(own) {
    const spec = objectAt(own, 'spec');
    if (spec.type === 'ExternalName') return;
    const isForAnyFamily = spec.clusterIP === 'None' && !spec.selector;
    fill(spec, {
      clusterIPs: spec.clusterIP && [spec.clusterIP],
      ipFamilyPolicy: isForAnyFamily ? 'RequireDualStack' : 'SingleStack',
    });
  },
  'v1 ServiceAccount'(own) {
    if (own.secrets) own.secrets = objectsIn(own.secrets).map(({ name }) => (name ? { name } : {}));
  },
  'v1 PersistentVolume': (own, { time }) => void (objectAt(own, 'status').lastPhaseTransitionTime = time),
  'v1 PersistentVolumeClaim'(own) {
    own.status = {};
    alignDataSources(objectAt(own, 'spec'));
  },
  'discovery.k8s.io/v1 EndpointSlice'(own) {
    for (const endpoint of objectsIn(own.endpoints)) delete endpoint.deprecatedTopology;
  },
  'certificates.k8s.io/v1 CertificateSigningRequest'(own, { user: { username, uid, groups, extra } }) {
    Object.assign(objectAt(own, 'spec'), { username, uid, groups, extra });
  },
  'apiextensions.k8s.io/v1 CustomResourceDefinition': (own) => DEFAULTS.CustomResourceDefinition?.(own, own, 'none'),
  'apiregistration.k8s.io/v1 APIService'(own, { time }) {
    if (getField(own.spec, 'service')) return;
    const available = { type: 'Available', status: 'True', reason: 'Local', lastTransitionTime: time };
    own.status = { conditions: [{ ...available, message: 'Local APIServices are always available' }] };
  },
};

/** These are answered and never stored, so nothing is prepared for them. */
const NEVER_STORED = /^(?:authentication|authorization)\.k8s\.io\/|^v1 Binding$/;

/** The object as a validating webhook would get it, given the one that the mutating webhooks have left. */
export function preparedForCreation(
  sent: KubernetesObject,
  kind: ApiKind,
  facts: NewObjectFacts,
  dropped: Dropped,
): KubernetesObject {
  if (NEVER_STORED.test(typeOf(sent))) return sent;
  const object = withApiDefaults(sent, kind, dropped) as JsonObject;
  const { name, uid, time } = facts;
  Object.assign(
    objectAt(object, 'metadata'),
    { name, uid, creationTimestamp: time },
    kind.hasGeneration && { generation: 1 },
  );
  if (kind.resetsStatus) {
    // A custom resource has no status until it is stored, whatever default its schema gives.
    const status = kind.type.fields?.status;
    if (status && !kind.isCustom) object.status = decodeAs({}, status.type, dropped);
    else delete object.status;
  }
  (getField(PREPARATIONS, typeOf(sent)) as Prepare | undefined)?.(object, facts, sent);
  return object;
}

/** A Pod that has `resources` of its own is classed by those alone. */
function qosClassOf({ spec }: Pod): string {
  const containers = spec?.resources ? [{ name: '', resources: spec.resources }] : [...containersOf(spec)];
  if (isGuaranteed({ spec: { containers } })) return 'Guaranteed';
  const lists = containers.flatMap(({ resources }) => [resources?.requests, resources?.limits]);
  const asks = (quantity: unknown): boolean => quantity !== undefined && compareQuantities(quantity, 0) > 0;
  return lists.some((list) => asks(list?.cpu) || asks(list?.memory)) ? 'Burstable' : 'BestEffort';
}

/** `matchLabelKeys` and `mismatchLabelKeys` become expressions, with the values of the Pod's own labels. */
function selectByLabelKeys({ metadata, spec }: Pod): void {
  const terms = [spec?.affinity?.podAffinity, spec?.affinity?.podAntiAffinity].flatMap((affinity) => [
    ...objectsIn(affinity?.requiredDuringSchedulingIgnoredDuringExecution),
    ...objectsIn(affinity?.preferredDuringSchedulingIgnoredDuringExecution).map((one) =>
      objectAt(one, 'podAffinityTerm'),
    ),
  ]);
  for (const term of [...terms, ...objectsIn(spec?.topologySpreadConstraints)]) {
    const expressionsFor = (keys: unknown, operator: string): JsonObject[] =>
      (Array.isArray(keys) ? (keys as string[]) : []).flatMap((key) => {
        const value = getField(metadata?.labels, key);
        return value === undefined ? [] : [{ key, operator, values: [value] }];
      });
    const added = [...expressionsFor(term.matchLabelKeys, 'In'), ...expressionsFor(term.mismatchLabelKeys, 'NotIn')];
    if (!term.labelSelector || added.length === 0) continue;
    const selector = objectAt(term, 'labelSelector');
    selector.matchExpressions = [...objectsIn(selector.matchExpressions), ...added];
  }
}

/** A container with an AppArmor annotation and no profile gets the profile, unless the Pod has the same one. */
function copyAppArmorAnnotations({ metadata, spec }: Pod): void {
  if (!metadata?.annotations || spec?.os?.name === 'windows') return;
  for (const container of containersOf(spec)) {
    const profile = appArmorProfileOf(getField(metadata.annotations, APP_ARMOR_PREFIX + container.name));
    if (!profile || isEqual(profile, spec?.securityContext?.appArmorProfile)) continue;
    fill(objectAt(container as unknown as JsonObject, 'securityContext'), { appArmorProfile: profile });
  }
}

function appArmorProfileOf(annotation: unknown): JsonObject | undefined {
  if (annotation === 'runtime/default') return { type: 'RuntimeDefault' };
  if (annotation === 'unconfined') return { type: 'Unconfined' };
  const localhostProfile = typeof annotation === 'string' ? /^localhost\/(.+)/.exec(annotation)?.[1] : undefined;
  return localhostProfile === undefined ? undefined : { type: 'Localhost', localhostProfile };
}

/** Each of a claim's two fields is copied to the other. The older one alone can name only a claim or a snapshot. */
function alignDataSources(spec: JsonObject): void {
  const source = [getField(spec.dataSource, 'apiGroup'), getField(spec.dataSource, 'kind')].join('/');
  if (getField(spec.dataSourceRef, 'namespace')) delete spec.dataSourceRef;
  if (!spec.dataSourceRef && !['/PersistentVolumeClaim', 'snapshot.storage.k8s.io/VolumeSnapshot'].includes(source)) {
    delete spec.dataSource;
  }
  const { apiGroup, kind, name } = (spec.dataSourceRef ?? {}) as JsonObject;
  fill(spec, { dataSourceRef: spec.dataSource, dataSource: spec.dataSourceRef && { apiGroup, kind, name } });
}
