import { configurationFrom, toYaml } from '@kube-usher/documents';
import { applyPatch } from '@kube-usher/patch-builder';
import { contextFor, reviewFor } from '@kube-usher/testing';
import { compileInjector } from '../../../catalog/src/catalog.fixture.ts';

export const PROXY = `metadata:
  labels: { proxied: "yes" }
spec:
  initContainers:
    - { name: setup, image: "proxy:1" }
  containers:
    - name: proxy
      image: proxy:1
      args: [ "{{#each pod.spec.containers}}{{name}} {{/each}}" ]
      resources: { requests: { cpu: 0.1, memory: 64Mi }, limits: { memory: 128Mi } }
      volumeMounts: [ { name: run, mountPath: /run, readOnly: false } ]
  volumes:
    - { name: run, emptyDir: {} }
appContainers:
  env: [ { name: PROXY, value: "on" } ]
`;

/** A template with one container of that name, and `fields` in it. */
export const simple = (name, fields = '') =>
  `spec:\n  containers:\n    - name: ${name}\n      image: ${name}:1\n      ${fields}\n`;

/** An injector from each sidecar's name and spec. They are defaults, with the template above, unless they say otherwise. */
export function injectorOf(sidecars = { proxy: {} }) {
  const documents = Object.entries(sidecars).map(([name, spec]) =>
    toYaml({
      apiVersion: 'kube-usher.dev/v1',
      kind: 'Sidecar',
      metadata: { name },
      spec: { default: true, template: PROXY, ...spec },
    }),
  );
  const strayFields = [];
  const configuration = configurationFrom({ 'sidecars.yaml': documents.join('---\n') });
  const injector = compileInjector(configuration, { onProblem: (problem) => strayFields.push(problem) });
  return { ...injector, strayFields };
}

export const APP = { name: 'app', image: 'app:1' };

export const podOf = (spec = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { generateName: 'web-', ...metadata },
  spec: { containers: [APP], ...spec },
});

export const annotated = (annotations, spec) => podOf(spec, { annotations });

/** The outcome, with `pod` as the API server would have it after the patch. */
export function admit(injector, pod, namespace, fields) {
  const outcome = injector.review(
    reviewFor(pod, { namespace: 'shop', ...fields }).request,
    contextFor({ metadata: { name: 'shop', ...namespace } }),
  );
  const patched = applyPatch(pod, JSON.parse(JSON.stringify(outcome.patch ?? [])));
  if (outcome.object) expect(outcome.object).toEqual(patched);
  return { ...outcome, pod: patched };
}

export const names = (list) => list?.map(({ name }) => name);
export const containerOf = (pod, name) =>
  [...(pod.spec.initContainers ?? []), ...pod.spec.containers].find((one) => one.name === name);
export const TOKEN = {
  name: 'kube-api-access-x',
  readOnly: true,
  mountPath: '/var/run/secrets/kubernetes.io/serviceaccount',
};
export const STATUS = 'kube-usher.dev/status';
