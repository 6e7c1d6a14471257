import type { JsonObject } from '@kube-usher/admission-types';
import {
  compileDocumentMatch,
  errorAt,
  mapDocuments,
  podRule,
  readKind,
  type Configuration,
  type DocumentMatch,
  type Resource,
} from '@kube-usher/documents';
import { requestFor } from '@kube-usher/kubernetes';
import { compileRules, type Rule } from '@kube-usher/rule-matching';
import { compilePinning, type Pinning } from './pinning.ts';
import { kindSchema, type DefaultsSpec } from './schema.ts';
import { compileBody, compileMetadata, compilePodAdditions, type PodAdditions } from './set.ts';

/** A compiled `Defaults` document. */
export interface Defaults extends DocumentMatch, Resource<DefaultsSpec> {
  /** Its place in the order of names. */
  readonly position: number;
  readonly isShadow: boolean;
  readonly isOnlyForPods: boolean;
  readonly metadata: JsonObject | undefined;
  /** For kinds other than Pod. */
  readonly body: JsonObject;
  readonly pod: PodAdditions;
  readonly dropCapabilities: readonly string[];
  readonly pinning: Pinning | undefined;
}

export const EPHEMERAL_CONTAINERS = 'ephemeralcontainers';

export function readDefaults(configuration: Configuration): Defaults[] {
  const resources = readKind(configuration, kindSchema);
  return mapDocuments([...resources.entries()], ([position, resource]) => compileDocument(resource, position));
}

function compileDocument(resource: Resource<DefaultsSpec>, position: number): Defaults {
  const { spec, source } = resource;
  const rules = (spec.match?.rules ?? [podRule(['CREATE'])]).map((rule, index): Rule => {
    const writes = (['CREATE', 'UPDATE'] as const).filter(
      (operation) => rule.operations.includes(operation) || rule.operations.includes('*'),
    );
    if (writes.length > 0) return { ...rule, operations: writes };
    throw errorAt(source, ['spec', 'match', 'rules', index, 'operations'], 'defaults need CREATE or UPDATE');
  });
  const createsPods = compileRules(rules)(requestFor({ apiVersion: 'v1', kind: 'Pod' })) === 'match';
  if (!createsPods) refusePodFields(resource);
  const isOnlyForPods = rules.every((rule) => rule.resources.every((name) => /^pods(?:\/|$)/.test(name)));
  if (spec.pinDigests) rules.push(podRule(['UPDATE'], [`pods/${EPHEMERAL_CONTAINERS}`]));

  return {
    ...resource,
    ...compileDocumentMatch(source, { ...spec.match, rules }, []),
    position,
    isShadow: spec.mode === 'Shadow',
    isOnlyForPods,
    metadata: compileMetadata(spec),
    body: compileBody(resource),
    pod: createsPods ? compilePodAdditions(resource, isOnlyForPods) : { spec: undefined, containers: [] },
    dropCapabilities: [...new Set(spec.dropCapabilities)],
    pinning: spec.pinDigests && compilePinning(source, spec.pinDigests),
  };
}

function refusePodFields({ spec, source }: Resource<DefaultsSpec>): void {
  const field = (['resources', 'dropCapabilities', 'pinDigests'] as const).find((name) => spec[name]);
  const path = field ? [field] : spec.set?.allContainers && ['set', 'allContainers'];
  if (!path) return;
  const remedy = "Without match.rules it reaches every workload's Pods";
  throw errorAt(source, ['spec', ...path], `is for new Pods, and match.rules does not cover CREATE of pods. ${remedy}`);
}
