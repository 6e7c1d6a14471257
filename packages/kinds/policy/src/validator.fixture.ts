import type { AdmissionRequest, KubernetesObject } from '@kube-usher/admission-types';
import { configurationFrom, toYaml } from '@kube-usher/documents';
import type { Explanation, Validation } from '@kube-usher/engine';
import { requestFor, type Container, type Pod, type PodSpec } from '@kube-usher/kubernetes';
import { contextFor } from '@kube-usher/testing';
import { compileValidator } from '../../../catalog/src/catalog.fixture.ts';

export const NOW = Date.parse('2027-03-01T12:00:00Z');

export const document = (kind: string, name: string, spec: object) => ({
  apiVersion: 'kube-usher.dev/v1',
  kind,
  metadata: { name },
  spec,
});
export const policy = (spec: object, name = 'p') => document('Policy', name, spec);
export const exception = (spec: object, name = 'e') =>
  document('Exception', name, { policy: 'p', reason: 'needed', ...spec });

export const rule = (group: string, resource: string, operations = ['CREATE', 'UPDATE'], version = '*') => ({
  operations,
  apiGroups: [group],
  apiVersions: [version],
  resources: [resource],
});

export const configurationOf = (documents: readonly object[], files: Record<string, string> = {}) =>
  configurationFrom({ ...files, 'config.yaml': documents.map(toYaml).join('---\n') });

export function validatorOf(documents: readonly object[], { files = {}, now = () => NOW, ...lookups } = {}) {
  const engine = compileValidator(configurationOf(documents, files), { now, ...lookups });
  const create = (object: object, fields: object = {}, namespace?: KubernetesObject) =>
    engine.review(requestFor(object, fields as Partial<AdmissionRequest>), contextFor(namespace));
  return {
    engine,
    create,
    update: (oldObject: object, object: object, fields: object = {}) =>
      create(object, { operation: 'UPDATE', oldObject, ...fields }),
    explain(object: object) {
      const steps: Explanation[] = [];
      engine.review(requestFor(object), { ...contextFor(), explain: (step) => steps.push(step) });
      return steps.map(({ document, type, detail }) => `${document} ${type}: ${detail}`);
    },
  };
}

export const app: Container = { name: 'app', image: 'reg.test/app:1' };
export const privileged = (name: string): Container => ({ ...app, name, securityContext: { privileged: true } });

export function pod(spec: PodSpec = {}, metadata: Pod['metadata'] = {}): Pod {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'web', namespace: 'shop', ...metadata },
    spec: { containers: [app], ...spec },
  };
}

export function deployment(spec: PodSpec = {}, replicas = 1) {
  const template = { spec: pod(spec).spec };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web', namespace: 'shop' },
    spec: { replicas, template },
  };
}

/** Each violation as `check` or `check:container`. */
export const found = ({ violations }: Validation) =>
  violations.map(({ check, container }) => (container ? `${check}:${container}` : check));
