import type { Rule } from '@kube-usher/rule-matching';
import { FIELD_MANAGER, type Api } from './api.ts';
import { CertificateKeeper, secretsOf, type CertificateOptions } from './certificates/keeper.ts';
import { planEntries, type EntryPlan, type Needs } from './entry-plan.ts';
import { reconcile } from './reconcile.ts';
import { RuleKeeper } from './rule-keeper.ts';
import { ServiceWait } from './service-wait.ts';
import type { Cache, WatchOptions } from './watch.ts';
import { collectionOf, pathOf, toBase64, type WebhookConfiguration } from './webhook-configuration.ts';

export interface RegistrationOptions {
  readonly api: Api;
  readonly watch: (collection: string, options: WatchOptions) => Pick<Cache<never>, 'stop'>;
  readonly type: 'mutating' | 'validating';
  /** The webhook configuration's name. */
  readonly name: string;
  /** The paths that we serve. Entries that call any other are left alone. */
  readonly paths: readonly string[];
  readonly ruleGraceMs: number;
  /** Left out, the certificate and the `caBundle` are someone else's to keep. */
  readonly certificate?: CertificateOptions;
  /** Hears after each pass of the rules that stand in the cluster, by path. */
  readonly onRules?: (rules: ReadonlyMap<string, readonly Rule[]>) => void;
  /** Hears that the first rules are held back until the Service has a ready replica. */
  readonly onServiceWait?: () => void;
  readonly onWrite?: (fields: readonly string[]) => void;
  /** Hears of each failure, and `undefined` after each pass that succeeds. */
  readonly onProblem: (error: unknown) => void;
}

/** Given the paths that have an entry, what the replica needs of them. */
export type RulePlan = (paths: ReadonlySet<string>) => Needs;

export interface Registration {
  /**
   * Resolves once these rules, or later ones, are in the cluster. On a first install it resolves when a dry run has
   * accepted them, and they follow once the Service has a ready replica. Until the first call, no rule is touched.
   */
  setRules(plan: RulePlan): Promise<void>;
  stop(): void;
}

const SERVICE_POLL_MS = 500;

/** Keeps `caBundle`, `rules` and the version entries in a webhook configuration that someone else made, and no more. */
export function keepRegistered(options: RegistrationOptions): Registration {
  const { api, name, paths, certificate } = options;
  const collection = collectionOf(options.type);
  const certificates = certificate && new CertificateKeeper(api, certificate);
  const serviceWait = new ServiceWait(api);
  let wanted: { readonly plan: RulePlan; readonly keeper: RuleKeeper; readonly waiting: (() => void)[] } | undefined;

  function patch({ metadata }: WebhookConfiguration, edits: EntryPlan['edits'], query = ''): Promise<unknown> {
    return api.call('PATCH', `${collection}/${name}?fieldManager=${FIELD_MANAGER}${query}`, {
      contentType: 'application/json-patch+json',
      body: [{ op: 'replace', path: '/metadata/resourceVersion', value: metadata?.resourceVersion }, ...edits],
    });
  }

  // Each pass reads live, the configuration before the Secret, and writes only if the configuration is still the same.
  // So a replica whose watch lags cannot put back an older bundle.
  async function pass(): Promise<number> {
    const rules = wanted;
    const configuration = await api.read<WebhookConfiguration>(`${collection}/${name}`);
    if (!configuration) throw new Error(`there is no ${options.type} webhook configuration named ${name}`);
    const { webhooks = [] } = configuration;
    const entries = webhooks.filter((entry) => paths.includes(pathOf(entry)));
    if (entries.length === 0) throw new Error(`no entry of ${name} calls the path ${paths.join(' or ')}`);

    // Trouble with the Secret must not keep the rules from being repaired.
    const [attempt] = await Promise.allSettled([certificates?.renew(configuration, entries)]);
    const renewal = attempt.status === 'fulfilled' ? attempt.value : undefined;
    const caBundle = renewal && toBase64(renewal.credentials.bundle);
    const now = Date.now();

    const needs = rules && { ...rules.plan(new Set(entries.map(pathOf))), keeper: rules.keeper };
    const { edits: planned, standing } = planEntries(webhooks, { paths, caBundle, wanted: needs, now });
    const hasRules = rules !== undefined && [...standing.values()].some(({ length }) => length > 0);
    const isEarly = hasRules && !(await serviceWait.isOver(entries));
    if (isEarly && rules.waiting.length > 0) {
      // A replica whose rules would be refused must not turn ready.
      await patch(configuration, planned, '&dryRun=All');
      options.onServiceWait?.();
    }
    const edits = isEarly ? planEntries(webhooks, { paths, caBundle, wanted: undefined, now }).edits : planned;
    if (edits.length > 0) {
      await patch(configuration, edits);
      options.onWrite?.(edits.map(({ path }) => path));
    }

    options.onRules?.(standing);
    if (!isEarly) rules?.keeper.written(now);
    for (const resolve of rules?.waiting.splice(0) ?? []) resolve();
    if (attempt.status === 'rejected') throw attempt.reason;
    const isBundleNew = edits.some(({ path }) => path.endsWith('/caBundle'));
    const nextStep = renewal && certificates?.published(renewal, isBundleNew);
    options.onProblem(undefined);
    return Math.min(nextStep ?? Infinity, isEarly ? now + SERVICE_POLL_MS : (rules?.keeper.pruneAt ?? Infinity));
  }

  const reconciler = reconcile(pass, options.onProblem);
  const onChange = reconciler.trigger;
  const watches = [options.watch(collection, { name, onChange })];
  if (certificate) watches.push(options.watch(secretsOf(certificate.namespace), { name: certificate.name, onChange }));

  return {
    setRules: (plan) =>
      new Promise((resolve) => {
        wanted = { plan, keeper: new RuleKeeper(options.ruleGraceMs), waiting: [...(wanted?.waiting ?? []), resolve] };
        reconciler.trigger();
      }),
    stop() {
      reconciler.stop();
      for (const watch of watches) watch.stop();
    },
  };
}
