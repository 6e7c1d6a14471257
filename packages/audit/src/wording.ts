import type { KubernetesObject } from '@kube-usher/admission-types';

/** `Deployment/checkout`. */
export function titleOf({ kind = '', metadata }: KubernetesObject): string {
  return `${kind}/${metadata?.name ?? metadata?.generateName ?? ''}`;
}

/** `1 Pod`, `2 Pods`. */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}
