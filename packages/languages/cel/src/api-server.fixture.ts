import { eventually, freePort, startControlPlane, startProcess, temporaryFolder } from '@kube-usher/testing';
import { namespace, outcomeOf, SHOW, widget, type Row } from './expressions.fixture.ts';

const API = '/apis/admissionregistration.k8s.io/v1';
const WIDGETS = '/apis/example.com/v1/namespaces/shop/widgets';

const definition = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'widgets.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

/** A policy that always denies, with the expression's value or error as its message. */
function policyFor(name: string, expression: string) {
  const rule = { apiGroups: ['example.com'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['widgets'] };
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingAdmissionPolicy',
    metadata: { name },
    spec: {
      matchConstraints: { resourceRules: [rule], objectSelector: { matchLabels: { row: name } } },
      variables: [{ name: 'result', expression }],
      validations: [{ expression: '[variables.result].size() == 0', messageExpression: SHOW }],
    },
  };
}

/** What a real API server makes of each row. */
export async function askApiServer(rows: readonly Pick<Row, 'section' | 'expression'>[]): Promise<string[]> {
  // Kubernetes 1.34 evaluates its newest functions but takes them only from storage, so policies get an etcd of their own.
  const folder = temporaryFolder();
  const [store, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const etcd = startProcess('etcd', [
    `--data-dir=${folder.path}/etcd`,
    '--unsafe-no-fsync',
    `--listen-client-urls=${store}`,
    `--advertise-client-urls=${store}`,
    `--listen-peer-urls=${peer}`,
  ]);
  const putInStorage = async (policy: ReturnType<typeof policyFor>) => {
    const [key, value] = [`/registry/validatingadmissionpolicies/${policy.metadata.name}`, JSON.stringify(policy)];
    const reply = await fetch(`${store}/v3/kv/put`, {
      method: 'POST',
      body: JSON.stringify({ key: btoa(key), value: btoa(value) }),
    });
    if (!reply.ok) throw new Error(await reply.text());
  };

  let cluster;
  try {
    const override = `--etcd-servers-overrides=admissionregistration.k8s.io/validatingadmissionpolicies#${store}`;
    const { request } = (cluster = await startControlPlane({ apiServerFlags: [override] }));
    await cluster.createNamespace('shop', namespace.metadata);
    await cluster.apply(definition);

    const refused = new Set<number>();
    for (const [index, { section, expression }] of rows.entries()) {
      const policy = policyFor(`row-${index}`, expression);
      if (section.includes('stored policies')) await putInStorage(policy);
      else {
        const { status, body } = await request('POST', `${API}/validatingadmissionpolicies`, policy);
        if (status === 422 && body.message?.includes('spec.variables[0].expression')) refused.add(index);
        else if (status !== 201) throw new Error(`${expression}: ${body.message}`);
      }
      const spec = { policyName: policy.metadata.name, validationActions: ['Deny'] };
      await request('POST', `${API}/validatingadmissionpolicybindings`, { metadata: policy.metadata, spec });
    }

    const ask = async (index: number) => {
      const metadata = { ...widget.metadata, labels: { ...widget.metadata.labels, row: `row-${index}` } };
      const { body } = await request('POST', `${WIDGETS}?dryRun=All`, { ...widget, metadata });
      const [, message] = /denied request: (.*)/s.exec(body.message ?? '') ?? [];
      if (message === undefined) throw new Error(`row ${index} is not in force: ${body.message}`);
      return outcomeOf(message);
    };
    const outcomes = [];
    for (const index of rows.keys()) outcomes.push(refused.has(index) ? 'refused' : await eventually(() => ask(index)));
    return outcomes;
  } finally {
    await cluster?.stop();
    await etcd.stop();
    folder.remove();
  }
}

/** What a real API server says is wrong with each expression, or nothing. */
export async function compileOnApiServer(expressions: readonly string[]): Promise<string[]> {
  const cluster = await startControlPlane();
  try {
    const messages = [];
    for (const expression of expressions) {
      const policy = policyFor('trial', expression);
      const { body } = await cluster.request('POST', `${API}/validatingadmissionpolicies?dryRun=All`, policy);
      messages.push(body.message ?? '');
    }
    return messages;
  } finally {
    await cluster.stop();
  }
}
