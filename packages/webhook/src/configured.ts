// Loaded only for a server with `--config`: YAML, schemas and CEL are most of the code that there is to load.
import type { KubernetesObject } from '@kube-usher/admission-types';
import { namespaceNamed } from '@kube-usher/cluster';
import { watchConfiguration } from '@kube-usher/config';
import { checkDocument, documentsOf, mapDocuments, type Configuration } from '@kube-usher/documents';
import type { Engine } from '@kube-usher/engine';
import * as z from 'zod';
import { EngineSlot, type Loaded } from './engine-slot.ts';
import { messageOf, type Logger, type Metrics } from './server/index.ts';

export interface ConfiguredOptions {
  readonly folder: string;
  readonly load: (configuration: Configuration) => Engine | Promise<Engine>;
  readonly log: Logger;
  readonly metrics: Metrics;
}

/** Rejects if the folder cannot be loaded now. Later, a broken change leaves the last good engine in the slot. */
export async function loadAndWatch({ folder, load, log, metrics }: ConfiguredOptions): Promise<EngineSlot> {
  const state = { digest: '', loadedAt: 0, isGood: true, successes: 0, failures: 0 };
  const close = (engine: Engine): void => {
    try {
      engine.close?.();
    } catch (error) {
      log.error({ err: error }, 'a replaced configuration could not be closed');
    }
  };

  const slot = await new Promise<EngineSlot>((resolve, reject) => {
    let filled: EngineSlot | undefined;
    watchConfiguration<Loaded>(folder, {
      compile: async (configuration) => ({
        namespaces: namespacesIn(configuration),
        engine: await load(configuration),
      }),
      discard: ({ engine }) => close(engine),
      onLoad(loaded, digest) {
        Object.assign(state, { digest, loadedAt: Date.now(), isGood: true });
        log.info({ folder, digest }, 'loaded the configuration');
        if (!filled) {
          resolve((filled = new EngineSlot(loaded, close)));
          return;
        }
        state.successes++;
        filled.replace(loaded);
      },
      onError(error) {
        state.isGood = false;
        state.failures++;
        log.error({ folder, digest: state.digest }, `keeping the last good configuration: ${messageOf(error)}`);
      },
    }).catch(reject);
  });

  metrics.define({
    name: 'kube_usher_config_last_reload_successful',
    help: 'Whether the files as they are now could be loaded. If not, the last good configuration is in force.',
    read: () => Number(state.isGood),
  });
  metrics.define({
    name: 'kube_usher_config_reloads_total',
    help: 'Changes of the configuration since the start.',
    labelNames: ['result'],
    read: () => [
      [{ result: 'success' }, state.successes],
      [{ result: 'failure' }, state.failures],
    ],
  });
  metrics.define({
    name: 'kube_usher_config_loaded_timestamp_seconds',
    help: 'When the configuration in force was loaded. Replicas with the same files have the same digest.',
    labelNames: ['digest'],
    read: () => [[{ digest: state.digest }, state.loadedAt / 1000]],
  });
  return slot;
}

function namespacesIn(configuration: Configuration): Map<string, KubernetesObject> {
  const texts = z.record(z.string(), z.string()).optional();
  const schema = z.looseObject({ metadata: z.looseObject({ name: z.string(), labels: texts, annotations: texts }) });
  return new Map(
    mapDocuments(documentsOf(configuration, 'v1', 'Namespace'), (document) => {
      const namespace = checkDocument(document, schema);
      return [namespace.metadata.name, namespaceNamed(namespace.metadata.name, namespace)];
    }),
  );
}
