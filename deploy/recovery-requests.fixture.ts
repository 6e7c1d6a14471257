// The requests that bring a replica back, and a tenant's attempts to pass for them, each with the user who sends it.
import { readFileSync } from 'node:fs';
import { podSpec } from './release.fixture.ts';

const account = (namespace, name) => ({ user: `system:serviceaccount:${namespace}:${name}` });
const controller = (name) => account('kube-system', name);
const kubelet = (node) => ({ user: `system:node:${node}`, groups: ['system:nodes'] });
const BOOTSTRAP = { user: 'system:bootstrap:abcdef', groups: ['system:bootstrappers'] };
const SCHEDULER = { user: 'system:kube-scheduler' };
/** May do anything, by RBAC alone. */
export const OPERATOR = { user: 'operator' };
/** May do anything to every resource that these tests use, and nothing to webhook configurations. */
const TENANT = { user: 'tenant' };
const LOOKALIKES = [
  { user: 'system:node:old' },
  { user: 'old', groups: ['system:nodes'] },
  { user: 'system:apiserver' },
  { user: 'system:kube-scheduler-2' },
  account('shop', 'node-controller'),
  account('kube-system-2', 'node-controller'),
  { user: 'oidc:system:serviceaccount:kube-system:node-controller' },
];
const NETWORK_PLUGIN = account('network', 'agent');
const PROVIDER = { user: 'node-pool-manager' };

export const VALUES = { excludeNamespaces: ['network'], nodeManagers: [PROVIDER.user] };

const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const NODES = '/api/v1/nodes';
const SHOP = '/api/v1/namespaces/shop';
const OWN = '/api/v1/namespaces/kube-usher';
const REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';
const CSI_NODES = '/apis/storage.k8s.io/v1/csinodes';
const LEASES = '/apis/coordination.k8s.io/v1/namespaces';
const WIDGETS = '/apis/example.com/v1/namespaces/shop/widgets';
const POOLS = '/apis/example.com/v1/pools';
const PART_OF = { 'app.kubernetes.io/part-of': 'kube-usher' };
const KUBELET_SIGNER = 'kubernetes.io/kube-apiserver-client-kubelet';

const named = (name, fields, metadata) => ({ metadata: { name, ...metadata }, ...fields });
const custom = (kind, ...rest) => ({ apiVersion: 'example.com/v1', kind, ...named(...rest) });
const labels = { wants: 'defaults' };
const held = { finalizers: ['example.com/a', 'example.com/b'], labels };
const roleRef = (name) => ({ apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name });
const binding = (name, role, users, metadata) =>
  named(name, { roleRef: roleRef(role), subjects: users.map(({ user }) => ({ kind: 'User', name: user })) }, metadata);
const ownBinding = (name, namespace) =>
  named(
    name,
    { roleRef: roleRef('view'), subjects: [{ kind: 'ServiceAccount', name: 'a', namespace }] },
    { labels: PART_OF },
  );
const certificateRequest = (name, signerName = KUBELET_SIGNER) => {
  const request = readFileSync(new URL('kubelet.fixture.csr', import.meta.url), 'base64');
  return named(name, { spec: { request, signerName, usages: ['digital signature', 'client auth'] } });
};
const approval = { status: { conditions: [{ type: 'Approved', status: 'True' }] } };
const accessReview = { spec: { user: 'a', nonResourceAttributes: { verb: 'get', path: '/' } } };
const fieldsNumbered = (count, value) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}`, value]));

const definitionOf = (kind, scope) => {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  return named(`${plural}.example.com`, { spec: { group: 'example.com', scope, names: { kind, plural }, versions } });
};
const GROUPS = [
  '',
  'example.com',
  ...['rbac.authorization', 'scheduling', 'storage', 'coordination', 'authorization', 'discovery'].map(
    (name) => `${name}.k8s.io`,
  ),
];
const WIDE_RULES = [
  { apiGroups: GROUPS, resources: ['*'], verbs: ['*'] },
  { apiGroups: ['certificates.k8s.io'], resources: ['certificatesigningrequests'], verbs: ['*'] },
];

/** What the cluster holds before the policy comes, as `[collection, object]`. Those with finalizers are then deleted. */
export const OBJECTS = [
  ['/apis/apiextensions.k8s.io/v1/customresourcedefinitions', definitionOf('Widget', 'Namespaced')],
  ['/apis/apiextensions.k8s.io/v1/customresourcedefinitions', definitionOf('Pool', 'Cluster')],
  [`${RBAC}/clusterroles`, named('wide', { rules: WIDE_RULES })],
  [
    `${RBAC}/clusterrolebindings`,
    binding('wide', 'wide', [TENANT, ...LOOKALIKES, NETWORK_PLUGIN, PROVIDER, controller('cloud-controller-manager')]),
  ],
  [`${RBAC}/clusterrolebindings`, binding('operator', 'cluster-admin', [OPERATOR])],
  [
    `${RBAC}/clusterrolebindings`,
    binding('bootstrap', 'system:node-bootstrapper', [BOOTSTRAP, { user: 'kubelet-bootstrap' }]),
  ],
  [
    `${RBAC}/clusterrolebindings`,
    binding('node-client', 'system:certificates.k8s.io:certificatesigningrequests:nodeclient', [
      { user: 'kubelet-bootstrap' },
    ]),
  ],
  [NODES, named('old')],
  [REQUESTS, certificateRequest('pending')],
  [`${OWN}/pods`, named('unbound', { spec: podSpec })],
  [`${SHOP}/pods`, named('victim', { spec: { ...podSpec, nodeName: 'old' } })],
  ['/api/v1/namespaces/kube-public/configmaps', named('cluster-info')],
  [`${SHOP}/pods`, named('deleted', { spec: podSpec }, held)],
  [`${SHOP}/configmaps`, named('deleted', { data: { a: 'b' } }, held)],
  ['/api/v1/namespaces', named('deleted', {}, held)],
  [POOLS, custom('Pool', 'deleted', {}, held)],
  [WIDGETS, custom('Widget', 'deleted', { spec: { size: 1, none: null } }, held)],
  [WIDGETS, custom('Widget', 'long', { text: 'x'.repeat(1_400_000) }, held)],
  [
    WIDGETS,
    custom('Widget', 'deep', { spec: fieldsNumbered(20_000, 1) }, { ...held, annotations: fieldsNumbered(5000, '') }),
  ],
  [WIDGETS, custom('Widget', 'wide', fieldsNumbered(990, 'x'.repeat(1000)), held)],
  [WIDGETS, custom('Widget', 'too-wide', fieldsNumbered(1000, 1), held)],
  [WIDGETS, custom('Widget', 'live', {}, { finalizers: ['example.com/live'] })],
];
export const isToBeDeleted = ({ metadata }) => metadata.finalizers === held.finalizers;

const lessOneFinalizer = (metadata) => ({ metadata: { finalizers: ['example.com/b'], ...metadata } });
const noFinalizers = { metadata: { finalizers: null } };

/** Each is `[what it is, who sends it, method, path, body]`. A body that is a function is given the stored object. */
export const NEEDED = [
  ['a bootstrap token asks for a certificate', BOOTSTRAP, 'POST', REQUESTS, certificateRequest('a')],
  ['so does a bootstrap user', { user: 'kubelet-bootstrap' }, 'POST', REQUESTS, certificateRequest('a')],
  ['so does a kubelet', kubelet('new'), 'POST', REQUESTS, certificateRequest('a')],
  [
    'it is approved',
    controller('certificate-controller'),
    'PUT',
    `${REQUESTS}/pending/approval`,
    (old) => ({ ...old, ...approval }),
  ],
  ['it is signed', controller('certificate-controller'), 'PUT', `${REQUESTS}/pending/status`, (old) => old],
  [
    'the approver asks who may',
    controller('certificate-controller'),
    'POST',
    '/apis/authorization.k8s.io/v1/subjectaccessreviews',
    accessReview,
  ],
  [
    'cluster-info is signed',
    controller('bootstrap-signer'),
    'PUT',
    '/api/v1/namespaces/kube-public/configmaps/cluster-info',
    (old) => ({ ...old, data: { a: 'b' } }),
  ],
  ['a node registers', kubelet('new'), 'POST', NODES, named('new')],
  ['it reports its status', kubelet('old'), 'PATCH', `${NODES}/old/status`, { status: { capacity: { cpu: '2' } } }],
  ['it makes its CSINode', kubelet('new'), 'POST', CSI_NODES, named('new', { spec: { drivers: [] } })],
  [
    'it checks a token',
    kubelet('old'),
    'POST',
    '/apis/authentication.k8s.io/v1/tokenreviews',
    { spec: { token: 'a' } },
  ],
  ['it checks access', kubelet('old'), 'POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', accessReview],
  [
    'it records an event',
    kubelet('old'),
    'POST',
    '/api/v1/namespaces/default/events',
    named('a', { involvedObject: { kind: 'Node', name: 'old' } }),
  ],
  ['a node loses its taints', controller('node-controller'), 'PATCH', `${NODES}/old`, { spec: { taints: null } }],
  ['it gets its CIDR', controller('node-controller'), 'PATCH', `${NODES}/old`, { spec: { podCIDR: '10.1.0.0/24' } }],
  [
    'the cloud initializes it',
    controller('cloud-controller-manager'),
    'PATCH',
    `${NODES}/old`,
    { spec: { providerID: 'a://b' } },
  ],
  [
    'the network plugin marks it',
    NETWORK_PLUGIN,
    'PATCH',
    `${NODES}/old/status`,
    { metadata: { annotations: { a: 'b' } } },
  ],
  ['the network plugin takes addresses', NETWORK_PLUGIN, 'POST', POOLS, custom('Pool', 'a')],
  ['a controller deletes an old node', controller('node-controller'), 'DELETE', `${NODES}/old`],
  ['so does one of nodeManagers', PROVIDER, 'DELETE', `${NODES}/old`],
  ['so does an operator', OPERATOR, 'DELETE', `${NODES}/old`],
  [
    'the scheduler marks a victim',
    SCHEDULER,
    'PATCH',
    `${SHOP}/pods/victim/status`,
    { status: { message: 'preempted' } },
  ],
  ['it deletes the victim', SCHEDULER, 'DELETE', `${SHOP}/pods/victim`],
  ['the kubelet confirms that', kubelet('old'), 'DELETE', `${SHOP}/pods/victim?gracePeriodSeconds=0`],
  ["a lost node's Pod is collected", controller('pod-garbage-collector'), 'DELETE', `${SHOP}/pods/victim`],
  [
    'the API server publishes its address',
    { user: 'system:apiserver', groups: ['system:masters'] },
    'POST',
    '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices',
    named('kubernetes', { addressType: 'IPv4' }),
  ],
  [
    "an operator repairs another release's binding",
    OPERATOR,
    'POST',
    `${RBAC}/clusterrolebindings`,
    ownBinding('other-validator', 'kube-usher'),
  ],
  ['a Pod loses a finalizer', TENANT, 'PATCH', `${SHOP}/pods/deleted`, lessOneFinalizer()],
  ['a Pod loses the last', controller('job-controller'), 'PATCH', `${SHOP}/pods/deleted`, noFinalizers],
  [
    'a ConfigMap is put with the least metadata',
    TENANT,
    'PUT',
    `${SHOP}/configmaps/deleted`,
    () => named('deleted', { data: { a: 'b' } }, { labels }),
  ],
  [
    'a Namespace is finalized',
    controller('namespace-controller'),
    'PUT',
    '/api/v1/namespaces/deleted/finalize',
    (old) => ({ ...old, spec: {} }),
  ],
  ['a cluster-wide custom resource loses its finalizers', TENANT, 'PATCH', `${POOLS}/deleted`, noFinalizers],
  ['one loses its managedFields too', TENANT, 'PATCH', `${WIDGETS}/deleted`, lessOneFinalizer({ managedFields: [{}] })],
  ['a namespaced one loses its finalizers', TENANT, 'PATCH', `${WIDGETS}/deleted`, noFinalizers],
];

/** Objects that come as near as any to CEL's cost limit. On a busy machine, a review of one can outlast its timeout. */
export const LARGE = ['long', 'deep', 'wide'].map((name) => [
  `a ${name} object loses its finalizers`,
  TENANT,
  'PATCH',
  `${WIDGETS}/${name}`,
  noFinalizers,
]);

/** These go to no webhook. */
export const NEVER_SENT = [
  ["a node's heartbeat", kubelet('new'), 'POST', `${LEASES}/kube-node-lease/leases`, named('new')],
  ["the scheduler's leader election", SCHEDULER, 'POST', `${LEASES}/kube-system/leases`, named('kube-scheduler')],
  ["a replica's Pod", controller('replicaset-controller'), 'POST', `${OWN}/pods`, named('a', { spec: podSpec })],
  ['its binding', SCHEDULER, 'POST', `${OWN}/pods/unbound/binding`, named('unbound', { target: { name: 'old' } })],
  ['its token', OPERATOR, 'POST', `${OWN}/serviceaccounts/kube-usher-validator/token`, {}],
  [
    'its EndpointSlice',
    controller('endpointslice-controller'),
    'POST',
    '/apis/discovery.k8s.io/v1/namespaces/kube-usher/endpointslices',
    named('a', { addressType: 'IPv4' }),
  ],
];

export const NOT_NEEDED = [
  ['a tenant makes a Node', TENANT, 'POST', NODES, named('new', {}, { labels: PART_OF })],
  ...LOOKALIKES.flatMap((who) => [
    [`${who.user} makes a Node`, who, 'POST', NODES, named('new')],
    [`${who.user} writes a Pod's status`, who, 'PATCH', `${SHOP}/pods/victim/status`, { status: { message: 'a' } }],
  ]),
  ['a tenant makes a cluster-wide custom resource', TENANT, 'POST', POOLS, custom('Pool', 'a')],
  ["a tenant asks for a kubelet's certificate", TENANT, 'POST', REQUESTS, certificateRequest('a')],
  ['a bootstrap token asks for another sort', BOOTSTRAP, 'POST', REQUESTS, certificateRequest('a', 'example.com/a')],
  ['a tenant makes a Lease', TENANT, 'POST', `${LEASES}/shop/leases`, named('new')],
  [
    "a tenant edits the release's binding",
    TENANT,
    'PATCH',
    `${RBAC}/clusterrolebindings/kube-usher-validator`,
    { metadata: { annotations: { a: 'b' } } },
  ],
  [
    'a tenant copies its name and label',
    TENANT,
    'POST',
    `${RBAC}/namespaces/shop/rolebindings`,
    ownBinding('kube-usher-validator', 'kube-usher'),
  ],
  [
    "an operator applies a tenant's binding with that label",
    OPERATOR,
    'POST',
    `${RBAC}/clusterrolebindings`,
    ownBinding('a', 'shop'),
  ],
  [
    "an operator applies a tenant's Namespace with it",
    OPERATOR,
    'POST',
    '/api/v1/namespaces',
    named('a', {}, { labels: PART_OF }),
  ],
  ['an operator makes some other role', OPERATOR, 'POST', `${RBAC}/clusterroles`, named('a')],
  [
    "a controller makes a tenant's Pod",
    controller('replicaset-controller'),
    'POST',
    `${SHOP}/pods`,
    named('a', { spec: podSpec }),
  ],
  ['it deletes one', controller('replicaset-controller'), 'DELETE', `${SHOP}/pods/victim`],
  ["a controller makes a tenant's custom resource", NETWORK_PLUGIN, 'POST', WIDGETS, custom('Widget', 'a')],
  [
    'a new object claims to be deleted',
    TENANT,
    'POST',
    WIDGETS,
    custom('Widget', 'a', {}, { ...held, deletionTimestamp: '2020-01-01T00:00:00Z' }),
  ],
  ['a live object loses its finalizer', TENANT, 'PATCH', `${WIDGETS}/live`, noFinalizers],
  ...Object.entries({
    'a label': lessOneFinalizer({ labels: { a: 'b' } }),
    'an annotation': lessOneFinalizer({ annotations: { a: 'b' } }),
    'an owner': lessOneFinalizer({ ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name: 'old', uid: 'a' }] }),
  }).map(([what, change]) => [`a deleted Pod gets ${what}`, TENANT, 'PATCH', `${SHOP}/pods/deleted`, change]),
  [
    'a deleted Pod gets an image',
    TENANT,
    'PATCH',
    `${SHOP}/pods/deleted`,
    ({ spec }) => ({ ...lessOneFinalizer(), spec: { containers: [{ ...spec.containers[0], image: 'other:1' }] } }),
  ],
  [
    'a deleted Pod gets a debug container',
    TENANT,
    'PATCH',
    `${SHOP}/pods/deleted/ephemeralcontainers`,
    { spec: { ephemeralContainers: [{ name: 'a', image: 'a:1' }] } },
  ],
  ['a deleted object gains a field', TENANT, 'PATCH', `${WIDGETS}/deleted`, { ...noFinalizers, more: 1 }],
  ['a deleted object loses a field', TENANT, 'PATCH', `${WIDGETS}/deleted`, { ...noFinalizers, spec: null }],
  ['a deleted object swaps a field', TENANT, 'PATCH', `${WIDGETS}/deleted`, { ...noFinalizers, spec: null, more: 1 }],
  ['a deleted object has too many fields to compare', TENANT, 'PATCH', `${WIDGETS}/too-wide`, noFinalizers],
];
