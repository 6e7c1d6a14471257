// Joins a configuration, what is known of the cluster and the engines into a simulator.
import type { KubernetesObject } from '@kube-usher/admission-types';
import { compile, type Compiled } from '@kube-usher/catalog';
import { readConfiguration } from '@kube-usher/config';
import type { Configuration } from '@kube-usher/documents';
import { WEBHOOK_NAMES, type Engines, type WebhookName } from '@kube-usher/engine';
import { isNamespace } from '@kube-usher/kubernetes';
import {
  chartSelectors,
  createInventory,
  createSimulator,
  type Admission,
  type AdmitOptions,
  type Inventory,
  type Selectors,
  type Simulator,
} from '@kube-usher/simulation';
import type { Cluster } from './cluster.ts';
import { titleOf } from './manifests.ts';
import { compileNotes } from './notes.ts';
import type { SimulationFlags } from './options.ts';
import type { Terminal } from './terminal.ts';

export interface Setting {
  readonly flags: SimulationFlags;
  readonly terminal: Terminal;
  readonly cluster?: Cluster | undefined;
  /** The input, whose Namespaces and the like go before the cluster's and the folder's. */
  readonly objects?: readonly KubernetesObject[];
  /** A survey goes through a cluster's objects, and needs no note on each of its namespaces. */
  readonly isSurvey?: boolean;
}

export interface Session {
  readonly configuration: Configuration;
  readonly engines: Engines;
  readonly lint: Compiled['lint'];
  readonly inventory: Inventory;
  readonly simulator: Simulator;
  /** The namespace and the user that the flags give. */
  readonly options: AdmitOptions;
  /** Also notes what the answer had to assume. */
  admit(object: KubernetesObject, options?: AdmitOptions): Promise<Admission>;
  /** Takes the Namespaces and the like among these objects to be in the cluster. */
  suppose(objects: readonly KubernetesObject[], namespace?: string): Promise<void>;
}

/** The cluster, for a command that works offline unless a flag asks for one. */
export async function clusterIfAsked(flags: SimulationFlags, terminal: Terminal): Promise<Cluster | undefined> {
  if (!flags.cluster && flags.kubeconfig === undefined && flags.context === undefined) return undefined;
  return connect(flags, terminal);
}

export async function connect(flags: SimulationFlags, terminal: Terminal): Promise<Cluster> {
  return (await import('./cluster.ts')).openCluster(flags, terminal);
}

/** Runs `use`, and then stops the configuration's Modules. */
export async function withSession<T>(
  folder: string,
  setting: Setting,
  use: (session: Session) => Promise<T>,
): Promise<T> {
  const { flags, terminal, cluster, objects = [] } = setting;
  // Left to itself, V8 lets the pages that a survey is done with pile up to twice the memory that it needs.
  if (setting.isSurvey) (await import('node:v8')).setFlagsFromString('--optimize-for-size');
  const configuration = readConfiguration(folder);
  const options: AdmitOptions = {
    namespace: flags.namespace || cluster?.namespace,
    user:
      (flags.as ?? flags.asGroup)
        ? { username: flags.as ?? 'user', groups: [...(flags.asGroup ?? []), 'system:authenticated'] }
        : undefined,
  };

  // A server that has a cluster ignores the Namespaces and LimitRanges in its folder.
  const inventory = createInventory(cluster ? [] : configuration.documents.map(({ value }) => value));
  await cluster?.fill(inventory, setting.objects);

  const compiled = await compileAll(configuration, inventory, setting);
  const { engines } = compiled;
  try {
    const excluded = flags.excludeNamespaces?.split(',').map((name) => name.trim());
    const registered = excluded ? undefined : await cluster?.registrations();
    const selectorsOf = (name: WebhookName): Selectors =>
      registered?.find(({ webhook }) => webhook === name)?.entry ?? chartSelectors(name, excluded);
    const simulator = createSimulator({ engines, inventory, selectorsOf, now: Date.now });
    const notesOn = compileNotes({ engines, inventory, selectors: selectorsOf('validator'), hasCluster: !!cluster });
    const admit: Session['admit'] = async (object, further) => {
      const admission = await simulator.admit(object, { ...options, ...further }).catch((error: unknown) => {
        throw Object.assign(error as Error, { message: `${titleOf(object)}: ${(error as Error).message}` });
      });
      for (const note of setting.isSurvey ? [] : notesOn(admission)) terminal.note(note);
      return admission;
    };
    const suppose: Session['suppose'] = async (given, namespace = options.namespace) => {
      for (const object of given) inventory.add(object, namespace);
      // A Namespace is created before what is in it, and may have been given labels by then.
      for (const object of given.filter(isNamespace)) inventory.add((await admit(object)).object);
    };
    await suppose(objects);
    return await use({
      configuration,
      engines,
      lint: (samples) => compiled.lint(samples),
      inventory,
      simulator,
      options,
      admit,
      suppose,
    });
  } finally {
    compiled.close();
  }
}

async function compileAll(
  configuration: Configuration,
  inventory: Inventory,
  { flags, terminal, cluster }: Setting,
): Promise<Compiled> {
  const registry = flags.lookupDigests ? await import('@kube-usher/registry') : undefined;
  const digestOf = await registry?.createDigestLookup({
    dockerConfigFile: flags.dockerConfig,
    caFile: flags.registryCaFile,
    readObject: cluster && ((path, signal) => cluster.api.read(path, signal)),
  });
  return compile(configuration, WEBHOOK_NAMES, {
    rootNamespace: flags.rootNamespace,
    digestOf,
    limitRanges: () => (name) => inventory.list('LimitRange', name),
    onOutput: (document, text) => terminal.tell(`${document}: ${text.trimEnd()}`),
  });
}
