import type { KubernetesObject } from '@kube-usher/admission-types';
import { ApiError, connect, watchCollection, type Api, type Cache, type WatchOptions } from '@kube-usher/cluster';
import { existsSync } from 'node:fs';
import type { ClusterAccess } from './definition.ts';
import type { Settings } from './flags.ts';
import { messageOf, type Logger, type Metrics } from './server/index.ts';

const TOKEN_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/token';

export interface Cluster {
  readonly api: Api;
  /** The part that a webhook's own code gets. */
  readonly access: ClusterAccess;
  /** Starts a watch that shows in the log and the metrics. */
  watch<T extends KubernetesObject>(path: string, options?: WatchOptions): Cache<T>;
}

/** The cluster of `--kubeconfig`, or else the one whose Pod this is, if any. */
export async function joinCluster(
  settings: Settings,
  env: NodeJS.ProcessEnv,
  log: Logger,
  metrics: Metrics,
): Promise<Cluster | undefined> {
  const isInPod = settings.cluster && Boolean(env.KUBERNETES_SERVICE_HOST) && existsSync(TOKEN_FILE);
  if (settings.kubeconfig === undefined && !isInPod) return undefined;

  const api = await connect(settings.kubeconfig, { env });
  const watches = new Map<string, Cache<KubernetesObject>>();
  metrics.define({
    name: 'kube_usher_watch_live',
    help: 'Whether a watch is hearing of changes. While it is not, the last known objects are used.',
    labelNames: ['path'],
    read: () => new Map([...watches].map(([path, cache]) => [{ path }, Number(cache.isLive())])),
  });

  function watch<T extends KubernetesObject>(path: string, options?: WatchOptions): Cache<T> {
    const onError = (error: unknown): void => log.warn({ path }, `a watch failed and will retry: ${messageOf(error)}`);
    const cache = watchCollection<T>(api, path, { ...options, onError });
    watches.set(options?.name ? `${path}/${options.name}` : path, cache);
    return cache;
  }

  /** A watch retries without end, so a missing permission would leave a load hanging, and not failed. */
  async function checkPermission(path: string): Promise<void> {
    await api.call('GET', `${path}?limit=1`).catch((cause: unknown) => {
      if (!(cause instanceof ApiError) || cause.status !== 403) return;
      throw new Error(`this configuration needs permission to list and watch ${path}: ${cause.message}`, { cause });
    });
  }

  const access: ClusterAccess = {
    read: (path, signal) => api.read(path, signal),
    async watch<T extends KubernetesObject>(path: string) {
      if (!watches.has(path)) await checkPermission(path);
      const cache = (watches.get(path) as Cache<T> | undefined) ?? watch<T>(path);
      await cache.listed;
      return cache;
    },
  };
  return { api, access, watch };
}
