import { getField, isObject, type KubernetesObject } from '@kube-usher/admission-types';
import type { Pod } from './pod-types.generated.ts';
import { entriesOf } from './pod.ts';

export interface Workload {
  readonly kind: string;
  readonly name: string;
}

const TEMPLATE = ['spec', 'template'];
const TEMPLATE_PATHS: ReadonlyMap<string, readonly string[]> = new Map([
  ['apps/v1 Deployment', TEMPLATE],
  ['apps/v1 StatefulSet', TEMPLATE],
  ['apps/v1 DaemonSet', TEMPLATE],
  ['apps/v1 ReplicaSet', TEMPLATE],
  ['v1 ReplicationController', TEMPLATE],
  ['batch/v1 Job', TEMPLATE],
  ['batch/v1 CronJob', ['spec', 'jobTemplate', ...TEMPLATE]],
]);

/** The built-in kinds that make Pods from a template. */
export const WORKLOAD_KINDS: readonly KubernetesObject[] = [...TEMPLATE_PATHS.keys()].map((key) => {
  const [apiVersion, kind] = key.split(' ');
  return { apiVersion, kind };
});

/** A CronJob names each Job for its scheduled time, in minutes since 1970: 8 digits, from 2020 until the 2040s. */
const CRON_JOB_SUFFIX = /-(?:2[6-9]|3\d)\d{6}$/;

/** Where a workload keeps its Pod template. Undefined for any other kind. */
export function podTemplatePath({ apiVersion, kind }: KubernetesObject): readonly string[] | undefined {
  return TEMPLATE_PATHS.get(`${apiVersion ?? ''} ${kind ?? ''}`);
}

export function podTemplateOf(workload: KubernetesObject): Pod | undefined {
  const template = podTemplatePath(workload)?.reduce<unknown>(getField, workload);
  return isObject(template) ? template : undefined;
}

/** What a Pod belongs to, from its owner and labels alone. A Pod with no controller is its own workload. */
export function workloadOf({ metadata }: Pod): Workload {
  const owner = entriesOf(metadata?.ownerReferences).find((reference) => reference.controller === true);
  if (typeof owner?.name !== 'string') {
    const prefix = metadata?.generateName;
    return { kind: 'Pod', name: typeof prefix === 'string' ? prefix.replace(/-$/, '') : (metadata?.name ?? '') };
  }
  const { kind, name } = owner;
  const hash = metadata?.labels?.['pod-template-hash'];
  if (kind === 'ReplicaSet' && typeof hash === 'string' && name.endsWith(`-${hash}`)) {
    return { kind: 'Deployment', name: name.slice(0, -hash.length - 1) };
  }
  if (kind === 'Job' && CRON_JOB_SUFFIX.test(name)) return { kind: 'CronJob', name: name.replace(CRON_JOB_SUFFIX, '') };
  return { kind, name };
}
