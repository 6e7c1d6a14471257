import { configurationFrom } from '@kube-usher/documents';
import { requestFor } from '@kube-usher/kubernetes';
import { immutableJSONPatch } from 'immutable-json-patch';
import { compileDefaulter } from '../../../catalog/src/catalog.fixture.ts';

export const DIGEST = `sha256:${'a'.repeat(64)}`;

/** One `Defaults` for each spec, named a, b, c and so on, and any other documents. */
export function configurationOf(specs, others = []) {
  const documents = [specs].flat().map((spec, index) => ({
    apiVersion: 'kube-usher.dev/v1',
    kind: 'Defaults',
    metadata: { name: index < 26 ? String.fromCharCode(97 + index) : `z${index}` },
    spec,
  }));
  return configurationFrom({
    'defaults.yaml': [...documents, ...others].map((one) => JSON.stringify(one)).join('\n---\n'),
  });
}

export function podWith(container = {}, spec = {}, metadata = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'web', namespace: 'shop', ...metadata },
    spec: { containers: [{ name: 'app', image: 'reg.test/app:1', ...container }], ...spec },
  };
}

export function limitRange(...limits) {
  return { apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'range', namespace: 'shop' }, spec: { limits } };
}

export function ruleFor(group, resource, operations = ['CREATE']) {
  return { operations, apiGroups: [group], apiVersions: ['v1'], resources: [resource] };
}

function freeze(value) {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(freeze);
  return value;
}

/** Reviews a frozen object. `stored` is what an independent implementation makes of the patch. */
export function admit(specs, object, { others, lookups, request, namespace } = {}) {
  const engine = compileDefaulter(configurationOf(specs, others), lookups);
  const steps = [];
  const context = { signal: new AbortController().signal, namespace, explain: (step) => steps.push(step) };
  const finish = (outcome) => {
    const stored = outcome.patch ? immutableJSONPatch(object, outcome.patch) : object;
    const details = (type) => steps.filter((step) => step.type === type).map(({ detail }) => detail);
    return {
      ...outcome,
      stored,
      app: stored.spec?.containers?.[0],
      steps,
      fields: details('field'),
      skips: details('skipped'),
    };
  };
  const outcome = engine.review(requestFor(freeze(object), request), context);
  return 'then' in outcome ? outcome.then(finish) : finish(outcome);
}
