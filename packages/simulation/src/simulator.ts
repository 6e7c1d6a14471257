import { TextMap, type KubernetesObject, type UserInfo } from '@kube-usher/admission-types';
import type { EngineContext, Engines, WebhookName } from '@kube-usher/engine';
import { isPod, loadKindOf, podTemplateOf, withPodTemplate, type Pod } from '@kube-usher/kubernetes';
import { carry } from './carry.ts';
import { childOf } from './controllers.ts';
import { create, type Chain, type Created, type CreationContext, type RunStage } from './creation.ts';
import { decode, kindIn } from './decoding.ts';
import { namespaceIn, namespaceNameIn, requestIn, type Inventory } from './inventory.ts';
import { withoutPlaceholderDefaults } from './placeholders.ts';
import { withoutMadeUpDigest, type Refusal } from './refusals.ts';
import { chartSelectors, createWebhook, type Call, type Selectors, type Webhook } from './webhooks.ts';

export interface SimulatorOptions {
  readonly engines: Engines;
  readonly inventory: Inventory;
  /** The selectors of each webhook's entries. The default is as the chart does it. */
  readonly selectorsOf?: (webhook: WebhookName) => readonly Selectors[];
  readonly now: () => number;
  /** Look-ups that replace the engines' own. */
  readonly lookups?: EngineContext['lookups'];
}

export interface AdmitOptions {
  /** For an object that names none. */
  readonly namespace?: string | undefined;
  /** The Namespace itself, when the caller has it and the inventory does not. */
  readonly namespaceObject?: KubernetesObject | undefined;
  readonly dryRun?: boolean;
  /** Who creates the object. A workload's Pod is created by its controller. */
  readonly user?: UserInfo | undefined;
  /** Fills each call's `steps`. */
  readonly explains?: boolean;
  /** A mutating webhook's denial is recorded, and the object goes on to the others as it was. */
  readonly goesPastDenials?: boolean;
  readonly signal?: AbortSignal;
  /** Runs each stage, and may throw to end the simulation there. */
  readonly runStage?: RunStage;
}

export interface Admission {
  /** The input with the webhooks' changes, and none of the API server's. A workload has its Pod's in its template. */
  readonly object: KubernetesObject;
  /** Empty when both the object and its Pod are admitted. */
  readonly refusals: readonly Refusal[];
  readonly warnings: readonly string[];
  /** The Pod as the cluster would store it, if the object is one or makes one. */
  readonly pod: Pod | undefined;
  /** Those for the object, then those for its Pod. */
  readonly calls: readonly Call[];
  /** Those for the ReplicaSet or Job between the two. */
  readonly callsBetween: readonly Call[];
  /** Whether policies saw made-up digests in place of those that the defaulter would look up. */
  readonly assumesDigests: boolean;
  /** A sentence for each field of the input that the API server would drop, and that no policy has seen. */
  readonly strayFields: readonly string[];
}

export interface Simulator {
  /** What would come of creating the object. */
  admit(object: KubernetesObject, options?: AdmitOptions): Promise<Admission>;
  /** What would come of the next Pod of a workload that is stored already. */
  admitPodOf(workload: KubernetesObject, options?: AdmitOptions): Promise<Created | undefined>;
  /** What one webhook says of a stored object, were it created as it stands. */
  review(webhook: WebhookName, object: KubernetesObject, options?: AdmitOptions): Promise<Call>;
}

const SOME_USER: UserInfo = { username: 'user', groups: ['system:authenticated'] };

/** A webhook's longest timeout. */
const TIMEOUT_MS = 30_000;

export function createSimulator({
  engines,
  inventory,
  selectorsOf = chartSelectors,
  now,
  lookups,
}: SimulatorOptions): Simulator {
  const webhooks: Record<WebhookName, Webhook> = {
    defaulter: createWebhook('defaulter', engines.defaulter, selectorsOf('defaulter'), inventory),
    'sidecar-injector': createWebhook(
      'sidecar-injector',
      engines['sidecar-injector'],
      selectorsOf('sidecar-injector'),
      inventory,
    ),
    validator: createWebhook('validator', engines.validator, selectorsOf('validator'), inventory),
  };
  const chain: Chain = {
    mutating: [webhooks['sidecar-injector'], webhooks.defaulter],
    defaulter: webhooks.defaulter,
    validating: webhooks.validator,
    inventory,
    now,
  };

  function place(
    given: KubernetesObject,
    options: AdmitOptions,
    isManifest = false,
  ): [KubernetesObject, CreationContext] {
    const name = namespaceNameIn(inventory, given, options.namespace);
    const context: CreationContext = {
      namespace: name === undefined ? undefined : (options.namespaceObject ?? namespaceIn(inventory, name)),
      dryRun: options.dryRun ?? false,
      explains: options.explains ?? false,
      goesPastDenials: options.goesPastDenials ?? false,
      lookups,
      isManifest,
      runStage: options.runStage ?? ((_object, work) => work()),
      get signal() {
        return options.signal ?? AbortSignal.timeout(TIMEOUT_MS);
      },
    };
    return [{ ...given, metadata: { ...given.metadata, namespace: name } }, context];
  }

  /** A Deployment's ReplicaSet or a CronJob's Job, if there is one, and then the Pod. */
  async function descendantsOf(workload: KubernetesObject, context: CreationContext): Promise<Created[]> {
    const child = context.runStage(podTemplateOf(workload), () => childOf(workload));
    if (!child) return [];
    const created = await create(child.object, kindIn(inventory, child.object), child.user, chain, context);
    return [created, ...(await descendantsOf(created.stored, context))];
  }

  return {
    async admit(given, options = {}) {
      await loadKindOf(given);
      const { refusals: undecoded, hasShape, strayFields } = decode(given, inventory);
      if (!hasShape) {
        return {
          object: given,
          refusals: undecoded,
          warnings: [],
          pod: undefined,
          calls: [],
          callsBetween: [],
          assumesDigests: false,
          strayFields,
        };
      }
      const [placed, context] = place(given, options, true);
      const own = await create(placed, kindIn(inventory, given), options.user ?? SOME_USER, chain, context);
      const descendants = await descendantsOf(own.stored, context);
      const pod = descendants.pop();

      let object = withChanges(given, own);
      if (isPod(given)) object = withoutPlaceholderDefaults(object, given);
      const template = pod && podTemplateOf(object);
      if (template) {
        const changed = withoutPlaceholderDefaults(withChanges(template, pod), template);
        if (changed !== template) object = withPodTemplate(object, changed);
      }
      const judged = pod ? [own, pod] : [own];
      const refusals = distinct([...undecoded, ...judged.flatMap((created) => created.refusals)]);
      const calls = judged.flatMap((created) => created.calls);
      const warnings = [
        ...calls.flatMap(({ outcome }) => outcome?.warnings ?? []).map(withoutMadeUpDigest),
        ...descendants.flatMap((between) => warningsOf(between, refusals)),
      ];
      return {
        object,
        refusals,
        warnings: [...new Set(warnings)],
        pod: pod?.stored ?? (isPod(given) ? own.stored : undefined),
        calls,
        callsBetween: descendants.flatMap((between) => between.calls),
        assumesDigests: judged.some((created) => created.assumesDigests),
        strayFields,
      };
    },
    admitPodOf: async (workload, options = {}) => (await descendantsOf(...place(workload, options))).at(-1),
    review(webhook, given, options = {}) {
      const [placed, context] = place(given, options);
      return webhooks[webhook](requestIn(inventory, placed, { userInfo: options.user ?? SOME_USER }), context);
    },
  };
}

function withChanges<T extends object>(own: T, { calls }: Created): T {
  return calls.reduce(
    (object, { request, outcome }) =>
      outcome?.verdict === 'patched' ? carry(object, request.object ?? {}, outcome.object) : object,
    own,
  );
}

/** A policy for both workloads and Pods finds the same thing in each. */
function distinct(refusals: readonly Refusal[]): Refusal[] {
  const seen = new TextMap<true>();
  return refusals.filter(({ policy, message }) => {
    const isNew = !seen.has(`${policy} ${message}`);
    seen.set(`${policy} ${message}`, true);
    return isNew;
  });
}

function warningsOf({ stored, refusals }: Created, known: readonly Refusal[]): string[] {
  const policies = new Set(known.map(({ policy }) => policy));
  return refusals
    .filter(({ policy }) => !policies.has(policy))
    .map(({ policy, message }) => `its ${stored.kind ?? ''} would be refused, and make no Pods: ${policy}: ${message}`);
}
