import { getField, isObject, type JsonObject } from '@kube-usher/admission-types';
import { errorAt, suggest, type Path, type Resource, type SourceDocument } from '@kube-usher/documents';
import { conform, FieldTypeError, refusedValues, type FieldType, type Pod } from '@kube-usher/kubernetes';
import { merge } from '@kube-usher/patch-builder';
import {
  CONTAINER_CONFLICTS,
  guardsFor,
  POD_CONFLICTS,
  without,
  type ContainerInPod,
  type Guard,
} from './conflicts.ts';
import { readResources, SIDES, type Amounts } from './resource-defaults.ts';
import type { DefaultsSpec } from './schema.ts';

export const LISTS = ['initContainers', 'containers'] as const;

/** Fields to fill in, with what may hold some of them back. */
export interface Addition<Target> {
  readonly fields: JsonObject;
  readonly guards: readonly Guard<Target>[];
}

export interface ContainerAddition extends Addition<ContainerInPod> {
  /** Absent when it is for every container. */
  readonly only?: { readonly list: ContainerInPod['list']; readonly name: string };
  readonly resources: ReadonlyMap<string, Amounts>;
}

export interface PodAdditions {
  readonly spec: Addition<Pod> | undefined;
  /** The more specific first. */
  readonly containers: readonly ContainerAddition[];
}

const SET = ['spec', 'set'];
const WORKLOAD_GROUPS = ['apps', 'batch'];
const POD_KEYS = ['metadata', 'spec', 'allContainers'];

const NO_DEFAULT_IN_SPEC = {
  resources: "a Pod-level default could be less than its containers' sum; use spec.resources of this document",
  ephemeralContainers: 'a Pod cannot be created with ephemeral containers',
  priority: 'the API server works it out; set priorityClassName',
  overhead: 'the API server works it out; set runtimeClassName',
};
const NO_DEFAULT_IN_CONTAINER = {
  image: 'Defaults add no containers; a Sidecar does',
  restartPolicy: 'it would change what kind of container each one is',
};

/** `labels`, `annotations` and `set.metadata` as one. */
export function compileMetadata({ labels, annotations, set }: DefaultsSpec): JsonObject | undefined {
  const given = Object.entries(merge<JsonObject>({ labels, annotations }, set?.metadata ?? {}));
  const metadata = given.filter(([, value]) => Object.keys(value ?? {}).length > 0);
  return metadata.length > 0 ? Object.fromEntries(metadata) : undefined;
}

/** What `set` holds for a kind other than Pod, less its metadata. */
export function compileBody({ spec, source }: Resource<DefaultsSpec>): JsonObject {
  const { metadata, allContainers, ...body } = spec.set ?? {};
  const fixed = ['apiVersion', 'kind', 'status'].find((key) => key in body);
  if (fixed) throw errorAt(source, [...SET, fixed], 'cannot have a default; choose kinds with spec.match.rules');
  const isForWorkloads = spec.match?.rules?.every(({ apiGroups }) =>
    apiGroups.every((group) => WORKLOAD_GROUPS.includes(group)),
  );
  return isForWorkloads ? conformTemplates(source, SET, body) : body;
}

/** In a workload, a Pod template stands at `spec.template` or `spec.jobTemplate.spec.template`. */
function conformTemplates(source: SourceDocument, path: Path, partial: JsonObject): JsonObject {
  const result = { ...partial };
  for (const key of ['spec', 'jobTemplate', 'template']) {
    const value = partial[key];
    if (!isObject(value)) continue;
    const at = [...path, key];
    result[key] = key === 'template' ? conformAt(source, at, value, 'Pod') : conformTemplates(source, at, value);
  }
  return result;
}

/** What a document holds for a Pod's spec and containers, in the types that the API server can decode. */
export function compilePodAdditions({ spec, source }: Resource<DefaultsSpec>, isOnlyForPods: boolean): PodAdditions {
  const { set = {} } = spec;
  const stray = isOnlyForPods ? Object.keys(set).find((key) => !POD_KEYS.includes(key)) : undefined;
  if (stray !== undefined) throw errorAt(source, [...SET, stray], `unknown field; ${suggest(stray, POD_KEYS)}`);

  refuse(source, [...SET, 'spec'], set.spec, NO_DEFAULT_IN_SPEC);
  refuse(source, [...SET, 'allContainers'], set.allContainers, { name: 'name containers under set.spec.containers' });
  const podSpec = conformAt(source, [...SET, 'spec'], set.spec ?? {}, 'PodSpec');

  const containers = LISTS.flatMap((list) =>
    ((podSpec[list] ?? []) as (JsonObject | null)[]).map((entry, index): ContainerAddition => {
      const path = [...SET, 'spec', list, index];
      const { name, ...fields } = entry ?? {};
      if (typeof name !== 'string') throw errorAt(source, path, 'needs a name; set.allContainers is for every one');
      return { ...compileContainer(source, path, fields), only: { list, name } };
    }),
  );
  if (spec.resources) containers.push(compileContainer(source, ['spec'], { resources: spec.resources }));
  if (set.allContainers) containers.push(compileContainer(source, [...SET, 'allContainers'], set.allContainers));

  const fields = withoutBlanks(
    LISTS.reduce((rest, list) => without(rest, [list]), podSpec),
    'tolerations',
  );
  const hasFields = Object.keys(fields).length > 0;
  return { spec: hasFields ? { fields, guards: guardsFor(fields, POD_CONFLICTS) } : undefined, containers };
}

function compileContainer(source: SourceDocument, path: Path, partial: JsonObject): ContainerAddition {
  refuse(source, path, partial, NO_DEFAULT_IN_CONTAINER);
  const container = withoutBlanks(conformAt(source, path, partial, 'Container'), 'envFrom');
  const fields = SIDES.reduce((rest, side) => without(rest, ['resources', side]), container);
  return {
    fields,
    guards: guardsFor(fields, CONTAINER_CONFLICTS),
    resources: readResources(source, [...path, 'resources'], container.resources),
  };
}

/** The API server drops an empty string, after which an entry with no merge key would look new on each pass. */
function withoutBlanks(partial: JsonObject, list: string): JsonObject {
  const entries = partial[list];
  if (!Array.isArray(entries)) return partial;
  const trim = (entry: JsonObject): JsonObject =>
    Object.fromEntries(Object.entries(entry).filter(([, value]) => value !== ''));
  return { ...partial, [list]: entries.filter(isObject).map(trim) };
}

function refuse(source: SourceDocument, path: Path, partial: unknown, reasons: Record<string, string>): void {
  for (const [field, reason] of Object.entries(reasons)) {
    if (getField(partial, field) === undefined) continue;
    throw errorAt(source, [...path, field], `cannot have a default: ${reason}`);
  }
}

function conformAt(source: SourceDocument, path: Path, value: JsonObject, type: FieldType): JsonObject {
  try {
    const conformed = conform(value, type) as JsonObject;
    const [refused] = refusedValues(conformed, type, path);
    if (refused) throw errorAt(source, refused.path, refused.message);
    return conformed;
  } catch (error) {
    if (error instanceof FieldTypeError) throw errorAt(source, [...path, ...error.path], error.message);
    throw error;
  }
}
