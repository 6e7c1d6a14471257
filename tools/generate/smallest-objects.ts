// A small valid object of each built-in kind. Only a valid object reaches a validating webhook, and no schema says what is valid.
import type { JsonObject } from '@kube-usher/admission-types';
import type { ServedResource } from './openapi.ts';

const CERTIFICATE_REQUEST =
  'LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXd3QllUQXFNQVVHQXl0bGNBTWhBRDBDQWcrWlNETVVyckpFdjZydQpTYlFmSmhHRVpncVM3NTQrY21PS0ppa01vQUF3QlFZREsyVndBMEVBQzRsemFXeTRpRlFTNFdPcEUrWk1iUzQvCnkrU215S2krUG91bVF6V2dtdm1tZDJZUmYvSUxSSU9EZ1FuazRDa01tVXpWUXhzSm5tUnZtNTBHSG8vMER3PT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==';

const podSpec = { containers: [{ name: 'a', image: 'a' }] };
const template = { metadata: { labels: { app: 'a' } }, spec: podSpec };
const workload = { spec: { selector: { matchLabels: { app: 'a' } }, template } };
const job = { spec: { template: { ...template, spec: { ...podSpec, restartPolicy: 'Never' } } } };
const access = { metadata: {}, spec: { resourceAttributes: { namespace: 'default' }, user: 'a' } };
const autoscaler = {
  spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'a' }, maxReplicas: 9 },
};
const binding = { roleRef: { kind: 'ClusterRole', name: 'a' }, subjects: [{ kind: 'User', name: 'a' }] };
const role = { rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }] };
const claim = { spec: { devices: { requests: [{ name: 'a', exactly: { deviceClassName: 'a' } }] } } };
const accessModes = ['ReadWriteOnce'];
const resourceRules = [{ apiGroups: ['a'], apiVersions: ['a'], resources: ['a'], operations: ['CREATE'] }];

/** By kind, or by version and kind where two have the name. */
const SMALLEST: Readonly<Record<string, JsonObject>> = {
  APIService: {
    metadata: { name: 'v1.a.test' },
    spec: { group: 'a.test', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1 },
  },
  Binding: { target: { name: 'a' } },
  CertificateSigningRequest: { spec: { request: CERTIFICATE_REQUEST, signerName: 'a.test/a', usages: ['any'] } },
  ClusterRole: role,
  ClusterRoleBinding: binding,
  ConfigMap: {},
  ControllerRevision: { data: {}, revision: 1 },
  CronJob: { spec: { schedule: '@daily', jobTemplate: job } },
  CSIDriver: {},
  CSINode: {},
  CSIStorageCapacity: { storageClassName: 'a' },
  CustomResourceDefinition: {
    metadata: { name: 'things.a.test' },
    spec: {
      group: 'a.test',
      scope: 'Cluster',
      names: { kind: 'Thing', plural: 'things' },
      versions: [{ name: 'v1', storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
    },
  },
  DaemonSet: workload,
  Deployment: workload,
  DeviceClass: {},
  Endpoints: { subsets: [{ addresses: [{ ip: '192.0.2.1' }], ports: [{ port: 80 }] }] },
  EndpointSlice: { addressType: 'IPv4', ports: [{}] },
  'v1 Event': { involvedObject: { namespace: 'default' } },
  'events.k8s.io/v1 Event': {
    eventTime: '2020-01-01T00:00:00.000000Z',
    type: 'Normal',
    action: 'a',
    reason: 'a',
    reportingController: 'a',
    reportingInstance: 'a',
  },
  FlowSchema: { spec: { priorityLevelConfiguration: { name: 'a' } } },
  HorizontalPodAutoscaler: autoscaler,
  Ingress: { spec: { defaultBackend: { service: { name: 'a', port: { number: 80 } } } } },
  IngressClass: { spec: { controller: 'a.test/a' } },
  IPAddress: { metadata: { name: '192.0.2.1' }, spec: { parentRef: { resource: 'a', name: 'a' } } },
  Job: job,
  Lease: {},
  LimitRange: { spec: { limits: [{ type: 'Container' }] } },
  LocalSubjectAccessReview: access,
  MutatingWebhookConfiguration: {},
  Namespace: {},
  NetworkPolicy: {},
  Node: {},
  PersistentVolume: { spec: { accessModes, capacity: { storage: 1 }, hostPath: { path: '/a' } } },
  PersistentVolumeClaim: { spec: { accessModes, resources: { requests: { storage: 1 } } } },
  Pod: { spec: podSpec },
  PodDisruptionBudget: {},
  PodTemplate: { template },
  PriorityClass: {},
  PriorityLevelConfiguration: { spec: { type: 'Limited', limited: { limitResponse: { type: 'Reject' } } } },
  ReplicaSet: workload,
  ReplicationController: { spec: { template } },
  ResourceClaim: claim,
  ResourceClaimTemplate: { spec: claim },
  ResourceQuota: {},
  ResourceSlice: { spec: { driver: 'a.test', nodeName: 'a', pool: { name: 'a', resourceSliceCount: 1 } } },
  Role: role,
  RoleBinding: binding,
  RuntimeClass: { handler: 'a' },
  Secret: {},
  SelfSubjectAccessReview: { metadata: {}, spec: { resourceAttributes: {} } },
  SelfSubjectReview: {},
  SelfSubjectRulesReview: { spec: { namespace: 'default' } },
  Service: { spec: { ports: [{ port: 80 }] } },
  ServiceAccount: {},
  ServiceCIDR: { spec: { cidrs: ['192.0.2.0/24'] } },
  StatefulSet: workload,
  StorageClass: { provisioner: 'a' },
  SubjectAccessReview: access,
  TokenReview: { spec: { token: 'a' } },
  ValidatingAdmissionPolicy: { spec: { matchConstraints: { resourceRules }, validations: [{ expression: 'true' }] } },
  ValidatingAdmissionPolicyBinding: { spec: { policyName: 'a', validationActions: ['Deny'] } },
  ValidatingWebhookConfiguration: {},
  VolumeAttachment: { spec: { attacher: 'a', nodeName: 'a', source: { persistentVolumeName: 'a' } } },
  VolumeAttributesClass: { driverName: 'a', parameters: { a: 'a' } },
};

export function smallestOf({ apiVersion, kind }: Pick<ServedResource, 'apiVersion' | 'kind'>): JsonObject {
  const object = SMALLEST[`${apiVersion} ${kind}`] ?? SMALLEST[kind];
  if (!object) throw new Error(`smallest-objects.ts has no sample of ${apiVersion} ${kind}`);
  return { apiVersion, kind, metadata: { name: 'a' }, ...object };
}
