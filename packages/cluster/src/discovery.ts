import type { Api } from './api.ts';
import { groupPath } from './pages.ts';

export interface ApiResource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly resource: string;
  readonly namespaced: boolean;
  /** All that kubectl takes for it, in lower case: `deployments`, `deploy`, `deployment.apps`. */
  readonly names: readonly string[];
}

/** A version of an API group that the cluster has, and whose resources are unknown. */
export interface UnreadGroup {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
  readonly apiVersion: string;
  /** The address, and what went wrong there. */
  readonly cause: string;
}

export interface Discovery {
  /** The resources that can be listed, the preferred version of each first. */
  readonly resources: readonly ApiResource[];
  /** Whatever these hold is missing from `resources`. An aggregated API that is down is the usual reason. */
  readonly unread: readonly UnreadGroup[];
}

interface GroupList {
  readonly groups: readonly { readonly versions: readonly { readonly groupVersion: string }[] }[];
}

interface ResourceList {
  readonly resources:
    | readonly {
        readonly name: string;
        readonly kind: string;
        readonly namespaced: boolean;
        readonly verbs: readonly string[] | null;
        readonly shortNames?: readonly string[];
      }[]
    | null;
}

/**
 * Asks the cluster what it serves. The client library has no walk of all groups: it reads one group for an object that
 * it is about to send, with no retry.
 */
export async function discover(api: Api): Promise<Discovery> {
  const { groups } = await api.call<GroupList>('GET', '/apis');
  const apiVersions = ['v1', ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion))];
  const parts = await Promise.all(apiVersions.map((apiVersion) => discoverVersion(api, apiVersion)));
  return { resources: parts.flatMap(({ resources }) => resources), unread: parts.flatMap(({ unread }) => unread) };
}

async function discoverVersion(api: Api, apiVersion: string): Promise<Discovery> {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  try {
    const list = await api.call<ResourceList>('GET', groupPath(apiVersion));
    const resources = (list.resources ?? [])
      .filter(({ name, verbs }) => !name.includes('/') && verbs?.includes('list'))
      .map(({ name: resource, kind, namespaced, shortNames = [] }) => {
        const names = [resource, kind.toLowerCase(), ...shortNames].flatMap((name) => [name, `${name}.${group}`]);
        return { apiVersion, kind, resource, namespaced, names };
      });
    return { resources, unread: [] };
  } catch (error) {
    return { resources: [], unread: [{ group, version, apiVersion, cause: (error as Error).message }] };
  }
}
