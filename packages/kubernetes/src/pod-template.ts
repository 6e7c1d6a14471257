import { getField, type JsonObject, type KubernetesObject } from '@kube-usher/admission-types';
import type { Pod } from './pod-types.generated.ts';
import { podTemplatePath } from './workload.ts';

/** The workload with another Pod template. For a Pod, that is the template itself. */
export function withPodTemplate(workload: KubernetesObject, template: Pod): KubernetesObject {
  const replace = (parent: unknown, [step, ...rest]: readonly string[]): object =>
    step === undefined ? template : { ...(parent as JsonObject), [step]: replace(getField(parent, step), rest) };
  return replace(workload, podTemplatePath(workload) ?? []);
}
