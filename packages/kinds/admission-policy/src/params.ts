import { getField, valueAt, type AdmissionRequest, type KubernetesObject } from '@kube-usher/admission-types';
import { documentsOf, errorAt, type Configuration, type SourceDocument } from '@kube-usher/documents';
import { kindOf, loadKindOf, resourceOf, withApiDefaults } from '@kube-usher/kubernetes';
import { compileSelector } from '@kube-usher/rule-matching';
import type { ParamRef, PolicySpec } from './admission-schema.ts';

/** The params to evaluate a policy with, one at a time, or else why the binding is in error. */
export type ParamsFound = readonly (KubernetesObject | null)[] | string;

export interface ParamSource {
  readonly find: (request: AdmissionRequest) => ParamsFound;
  /** Whether some request could find the binding in error. */
  readonly canFail: boolean;
}

type ParamKind = NonNullable<PolicySpec['paramKind']>;

const NOT_FOUND = 'no params found for policy binding with `Deny` parameterNotFoundAction';
const NEEDS_NAMESPACE = 'cannot use namespaced paramRef in policy binding that matches cluster-scoped resources';
const HAS_NAMESPACE = 'paramRef.namespace must not be provided for a cluster-scoped `paramKind`';

function fixed(found: ParamsFound): ParamSource {
  return { find: () => found, canFail: typeof found === 'string' };
}

/** Loads what `compileParams` needs for params of built-in kinds. The documents have not been checked yet. */
export async function loadParamKinds({ documents }: Configuration): Promise<void> {
  for (const { value } of documents) {
    const [apiVersion, kind] = ['apiVersion', 'kind'].map((field) => valueAt(value, ['spec', 'paramKind', field]));
    if (typeof apiVersion === 'string' && typeof kind === 'string') await loadKindOf({ apiVersion, kind });
  }
}

export function compileParams(configuration: Configuration, kind?: ParamKind, ref?: ParamRef): ParamSource {
  if (!kind || !ref) return fixed([null]);
  const { group, namespaced: isBuiltInNamespaced } = resourceOf(kind);
  const definition = documentsOf(configuration, 'apiextensions.k8s.io/v1', 'CustomResourceDefinition')
    .map(({ value }) => value as object)
    .find((one) => valueAt(one, ['spec', 'group']) === group && valueAt(one, ['spec', 'names', 'kind']) === kind.kind);
  const sources = configuration.documents.filter(
    ({ value }) => getField(value, 'kind') === kind.kind && resourceOf(value as KubernetesObject).group === group,
  );

  const namespaceOf = ({ value }: SourceDocument): string | undefined =>
    (value as KubernetesObject).metadata?.namespace || undefined;
  const isNamespaced = definition
    ? valueAt(definition, ['spec', 'scope']) !== 'Cluster'
    : (isBuiltInNamespaced ?? (Boolean(ref.namespace) || sources.some(namespaceOf)));
  if (ref.namespace && !isNamespaced) return fixed(HAS_NAMESPACE);

  const apiKind = kindOf(kind, definition);
  const unmet = compileSelector(ref.selector);
  const byNamespace = new Map<string | undefined, KubernetesObject[]>();
  for (const source of sources) {
    const { metadata, ...rest } = withApiDefaults(source.value as KubernetesObject, apiKind, 'unknown');
    if (ref.name ? metadata?.name !== ref.name : unmet(metadata?.labels)) continue;
    // A manifest with no namespace is meant for wherever it is applied.
    const namespace = isNamespaced ? (namespaceOf(source) ?? (ref.namespace || 'default')) : undefined;
    const siblings = byNamespace.get(namespace) ?? [];
    if (siblings.some((other) => other.metadata?.name === metadata?.name)) {
      throw errorAt(source, ['metadata', 'name'], 'is defined twice, so it is unclear which holds the params');
    }
    const { namespace: written, ...others } = metadata ?? {};
    byNamespace.set(namespace, [...siblings, { ...rest, metadata: { ...others, ...(namespace && { namespace }) } }]);
  }

  const absent = ref.parameterNotFoundAction === 'Deny' ? NOT_FOUND : [];
  if (!isNamespaced || ref.namespace) return fixed(byNamespace.get(ref.namespace || undefined) ?? absent);
  return {
    find: ({ namespace }) => (namespace ? (byNamespace.get(namespace) ?? absent) : NEEDS_NAMESPACE),
    canFail: true,
  };
}
