// Tells whoever applies a workload that its Pods would be refused. Otherwise only its controller would hear of it.
import { getField, isEqual, type AdmissionRequest, type KubernetesObject } from '@kube-usher/admission-types';
import {
  API_VERSION,
  DocumentError,
  documentsOf,
  type Configuration,
  type Engine,
  type EngineContext,
} from '@kube-usher/documents';
import type { LimitRangeLookup } from '@kube-usher/kind-defaults';
import type { Validation } from '@kube-usher/kind-policy';
import { entriesOf, isPodRequest, podTemplateOf, requestFor, resourceOf, WORKLOAD_KINDS } from '@kube-usher/kubernetes';
import { compileRules, type Rule } from '@kube-usher/rule-matching';
import { compileMutators, type Mutators } from './engines.ts';
import { createInventory, type Inventory } from './inventory.ts';
import { describeRefusal } from './refusals.ts';
import { createSimulator } from './simulator.ts';
import { chartSelectors } from './webhooks.ts';

export interface WarningOptions {
  /** Without it, the configuration's own `LimitRange` documents are used. */
  readonly limitRangesOf?: LimitRangeLookup | undefined;
  readonly now: () => number;
  /** Hears why no warning could be worked out. The text quotes no object. */
  readonly onError: (message: string) => void;
}

/** The API server has room for 4096 characters of warnings, from all sources. */
const MAX_WARNINGS = 8;

/** How long a Module may hold up a workload that it does not even judge. */
const TIMEOUT_MS = 1000;

const WORKLOAD_RULES: readonly Rule[] = [...new Set(WORKLOAD_KINDS.map((kind) => resourceOf(kind).group))].map(
  (group) => ({
    operations: ['CREATE', 'UPDATE'],
    apiGroups: [group],
    apiVersions: ['v1'],
    resources: WORKLOAD_KINDS.map(resourceOf).flatMap((one) => (one.group === group ? one.resource : [])),
  }),
);

/** The validator with the warning. A mistake in the other webhooks' documents costs the warning, and nothing else. */
export function withWorkloadWarnings(
  validator: Engine<Validation>,
  configuration: Configuration,
  { limitRangesOf, now, onError }: WarningOptions,
): Engine<Validation> {
  const inFolder = createInventory(configuration.documents.map(({ value }) => value));
  const inventory: Inventory = {
    ...inFolder,
    list: (kind, namespace = '') =>
      kind === 'LimitRange' && limitRangesOf ? limitRangesOf(namespace) : inFolder.list(kind, namespace),
  };
  let mutators: Mutators;
  try {
    mutators = compileMutators(configuration, {
      limitRangesOf: (namespace) => inventory.list('LimitRange', namespace),
    });
  } catch (error) {
    if (!(error instanceof DocumentError)) throw error;
    onError(`workloads get no warning about their Pods: ${error.message}`);
    return validator;
  }
  const judgesPods = compileRules(validator.rules)(requestFor({ apiVersion: 'v1', kind: 'Pod' })) === 'match';
  if (!judgesPods && mutators.injector.sidecars.length === 0) return validator;

  // The API server has sent the workload, so its namespace is not one that is left out.
  const selectorsOf: typeof chartSelectors = (webhook) => chartSelectors(webhook, []);
  const simulator = createSimulator({ engines: { ...mutators, validator }, inventory, selectorsOf, now });
  const hasMutatingModules = documentsOf(configuration, API_VERSION, 'Module').some(
    ({ value }) => getField(getField(value, 'spec'), 'mutating') === true,
  );
  const lead = `its Pods would be refused${hasMutatingModules ? ', unless a mutating Module mends them' : ''}`;

  async function warningsFor(
    workload: KubernetesObject,
    request: AdmissionRequest,
    context: EngineContext,
  ): Promise<string[]> {
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const options = { namespace: request.namespace, namespaceObject: context.namespace, dryRun: true, signal };
      const { refusals = [] } = (await simulator.admitPodOf(workload, options)) ?? {};
      const more =
        refusals.length > MAX_WARNINGS
          ? [`${refusals.length - MAX_WARNINGS} more reasons; usher admit lists them all`]
          : [];
      return [...refusals.slice(0, MAX_WARNINGS).map(describeRefusal), ...more].map((reason) => `${lead}: ${reason}`);
    } catch (error) {
      onError(`the Pod of a ${request.kind.kind} could not be worked out: ${(error as Error).message}`);
      return [];
    }
  }

  return {
    ...validator,
    advisoryRules: [...(validator.advisoryRules ?? []), ...WORKLOAD_RULES],
    review(request, context) {
      const own = validator.review(request, context);
      const workload = isPodRequest(request) ? undefined : newTemplateIn(request);
      if (!workload) return own;
      return Promise.all([own, warningsFor(workload, request, context)]).then(([outcome, warnings]) =>
        outcome.verdict === 'denied' || warnings.length === 0
          ? outcome
          : { ...outcome, reason: 'pods-refused', warnings: [...warnings, ...(outcome.warnings ?? [])] },
      );
    },
  };
}

/** The workload, if the request brings a Pod template that someone is there to hear about. */
function newTemplateIn({ object, oldObject, subResource }: AdmissionRequest): KubernetesObject | undefined {
  const template = object && !subResource ? podTemplateOf(object) : undefined;
  if (!object || !template || (oldObject && isEqual(podTemplateOf(oldObject), template))) return undefined;
  return entriesOf(object.metadata?.ownerReferences).some(({ controller }) => controller) ? undefined : object;
}
