// What the API server finds as it decodes an object, before any webhook is called.
import type { KubernetesObject } from '@kube-usher/admission-types';
import { formatPath, suggest } from '@kube-usher/documents';
import { kindOf, mistakesIn, servedVersions, type ApiKind } from '@kube-usher/kubernetes';
import type { Inventory } from './inventory.ts';
import type { Refusal } from './refusals.ts';

/** No custom resource can be in these, so a kind that we do not know is a mistake, and would pass every policy unseen. */
const CLOSED_GROUPS = ['', 'apps', 'batch', 'extensions'];

export interface Decoding {
  /** A kind that no cluster serves, and values of the wrong type, such as a label that YAML has read as a number. */
  readonly refusals: readonly Refusal[];
  /** Whether every list and object is one. The webhooks can then have their say too, so that one run shows all. */
  readonly hasShape: boolean;
  /** A sentence for each field that the API server drops. */
  readonly strayFields: readonly string[];
}

/** The object's kind, once `loadKindOf` is done. */
export function kindIn(inventory: Inventory, object: KubernetesObject): ApiKind {
  return kindOf(object, inventory.definitionOf(object));
}

export function decode(object: KubernetesObject, inventory: Inventory): Decoding {
  const messages: string[] = [];
  const resource = inventory.resourceOf(object);
  // The version of a kind that only the cluster has told us of cannot be checked.
  const versions = CLOSED_GROUPS.includes(resource.group) ? servedVersions(resource) : undefined;
  if (
    versions &&
    (resource.namespaced === undefined || (versions.length > 0 && !versions.includes(resource.version)))
  ) {
    messages.push(`Kubernetes has no kind ${object.kind ?? ''} in ${object.apiVersion ?? ''}`);
  }
  const { type, isCustom, resetsStatus } = kindIn(inventory, object);
  // A custom resource's values are checked only after it has lost its status.
  const { wrongValues, unknownFields, disabledFields } = mistakesIn(
    isCustom && resetsStatus ? { ...object, status: null } : object,
    type,
  );
  const owner = isCustom ? 'its CustomResourceDefinition' : 'Kubernetes';
  return {
    refusals: messages
      .concat(wrongValues.map(({ path, message }) => `${formatPath(path)} ${message}`))
      .map((message) => ({ policy: 'kube-apiserver', message })),
    hasShape: !wrongValues.some(({ isOfShape }) => isOfShape),
    strayFields: [
      ...unknownFields.map(
        ({ path, known }) =>
          `${formatPath(path)} is not a field that ${path[0] === 'metadata' ? 'Kubernetes' : owner} has; ${suggest(String(path.at(-1)), known)}`,
      ),
      ...disabledFields.map(
        (path) => `${formatPath(path)} is not judged, since Kubernetes 1.34 drops it unless its feature gate is on`,
      ),
    ],
  };
}
