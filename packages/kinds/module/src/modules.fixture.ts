import { compile } from '@kube-usher/catalog';
import { readConfiguration } from '@kube-usher/config';
import { contextFor, reviewFor, temporaryFolder } from '@kube-usher/testing';

const cleanUps = [];
afterEach(() => cleanUps.splice(0).forEach((cleanUp) => cleanUp()));

export const documentOf = (name, spec, kind = 'Module') => ({
  apiVersion: 'kube-usher.dev/v1',
  kind,
  metadata: { name },
  spec,
});

export const podNamed = (name) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name },
  spec: { containers: [{ name: 'app', image: 'app:1' }] },
});

/** Loads a folder as the defaulter would if its first document is mutating, and otherwise as the validator would. */
export async function load(documents, files = {}, options = {}) {
  const folder = temporaryFolder({ ...files, 'm.yaml': documents.map((one) => JSON.stringify(one)).join('\n---\n') });
  cleanUps.push(() => folder.remove());
  const configuration = readConfiguration(folder.path);
  const webhook = documents[0].spec.mutating ? 'defaulter' : 'validator';
  const compiled = await compile(configuration, [webhook], options);
  const engine = compiled.engines[webhook];
  cleanUps.push(() => compiled.close());
  return async (object, fields?, explain?) =>
    engine.review(reviewFor(object, fields).request, { ...contextFor(), explain });
}
