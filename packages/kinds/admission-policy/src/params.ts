import {
  getField,
  isObject,
  setField,
  valueAt,
  type AdmissionRequest,
  type JsonObject,
  type KubernetesObject,
} from '@kube-usher/admission-types';
import { documentsOf, errorAt, type Configuration, type SourceDocument } from '@kube-usher/documents';
import { resourceOf } from '@kube-usher/kubernetes';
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

export function compileParams(configuration: Configuration, kind?: ParamKind, ref?: ParamRef): ParamSource {
  if (!kind || !ref) return fixed([null]);
  const { group, version, namespaced: isBuiltInNamespaced } = resourceOf(kind);
  const definition = documentsOf(configuration, 'apiextensions.k8s.io/v1', 'CustomResourceDefinition')
    .map(({ value }) => getField(value, 'spec'))
    .find((spec) => getField(spec, 'group') === group && valueAt(spec, ['names', 'kind']) === kind.kind);
  const sources = configuration.documents.filter(
    ({ value }) => getField(value, 'kind') === kind.kind && resourceOf(value as KubernetesObject).group === group,
  );

  const namespaceOf = ({ value }: SourceDocument): string | undefined =>
    (value as KubernetesObject).metadata?.namespace || undefined;
  const isNamespaced = definition
    ? getField(definition, 'scope') !== 'Cluster'
    : (isBuiltInNamespaced ?? (Boolean(ref.namespace) || sources.some(namespaceOf)));
  if (ref.namespace && !isNamespaced) return fixed(HAS_NAMESPACE);

  const schema = schemaOf(definition, version);
  const unmet = compileSelector(ref.selector);
  const byNamespace = new Map<string | undefined, KubernetesObject[]>();
  for (const source of sources) {
    const { metadata, ...rest } = asStored(source.value, schema) as KubernetesObject;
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

function schemaOf(definition: unknown, version: string): unknown {
  const versions = getField(definition, 'versions');
  const served: unknown = Array.isArray(versions) && versions.find((one) => getField(one, 'name') === version);
  return valueAt(served, ['schema', 'openAPIV3Schema']);
}

/** An object as the API server would store it: without null fields, and with its schema's defaults. */
function asStored(value: unknown, schema: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => asStored(item, getField(schema, 'items')));
  if (!isObject(value)) return value;

  const properties = getField(schema, 'properties');
  const keepsUnknown = getField(schema, 'x-kubernetes-preserve-unknown-fields') === true;
  const stored: JsonObject = {};
  for (const key of new Set([...Object.keys(value), ...(isObject(properties) ? Object.keys(properties) : [])])) {
    const fieldSchema = getField(properties, key) ?? getField(schema, 'additionalProperties');
    const given = getField(value, key);
    const isKeptAsIs = fieldSchema === undefined ? keepsUnknown : given === null && getField(fieldSchema, 'nullable');
    const field = isKeptAsIs ? given : asStored(given ?? getField(fieldSchema, 'default'), fieldSchema);
    if (field !== undefined) setField(stored, key, field);
  }
  return stored;
}
