import { readConfiguration } from '@kube-usher/config';
import { parseDocuments } from '@kube-usher/documents';
import { requestFor } from '@kube-usher/kubernetes';
import { contextFor, eventually, startControlPlane } from '@kube-usher/testing';
import { annotationsFor, CHANGED, NAMES, podWith, REQUIRED, review } from '../../../templates/templates.fixture.ts';
import { document, yamlOf } from './validator.fixture.ts';
import { compileValidator } from '../../../packages/catalog/src/catalog.fixture.ts';

const templates = readConfiguration('templates');
const policies = yamlOf([
  document('Policy', 'strict', { requiredSidecars: NAMES, podSecurity: { level: 'restricted' } }),
  document('Exception', 'envoy-init', {
    policy: 'strict',
    sidecar: 'envoy',
    checks: ['capabilities_baseline', 'runAsNonRoot', 'runAsUser'],
    reason: 'It redirects traffic.',
  }),
]);
const documents = [...templates.documents, ...parseDocuments(policies, 'policies.yaml')];
const validator = compileValidator({ ...templates, documents }, { now: Date.now });

let api;
beforeAll(async () => {
  api = await startControlPlane();
  await api.createNamespace('shop');
});
afterAll(() => api?.stop());

test.each([REQUIRED, CHANGED])(
  'every ready-made sidecar is recognised as the API server stores it (%#)',
  async (values) => {
    const injected = review(podWith(NAMES), values).object;
    const stored = await eventually(async () => {
      const { body } = await api.request('POST', '/api/v1/namespaces/shop/pods', injected);
      expect(body.message).toBeUndefined();
      return body;
    });
    const namespace = {
      metadata: { name: 'shop', labels: { 'sidecar-injection': 'enabled' }, annotations: annotationsFor(values) },
    };
    const { violations, errors, exceptions } = validator.review(requestFor(stored), contextFor(namespace));
    expect([...violations, ...errors]).toEqual([]);
    expect(new Set(exceptions[0].excused.map(({ container }) => container))).toEqual(new Set(['envoy-init']));
  },
);
