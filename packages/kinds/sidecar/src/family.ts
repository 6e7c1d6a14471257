import { deny, type KubernetesObject } from '@kube-usher/admission-types';
import { POD_CREATE, type CompareWithSidecar, type CompileContext, type MutatorFamily } from '@kube-usher/engine';
import type { Pod } from '@kube-usher/kubernetes';
import { withoutFalseClaims } from './claims.ts';
import { InjectionDenied } from './injection-denied.ts';
import { renderSidecar, type RenderedSidecar } from './render.ts';
import { InjectionReport } from './report.ts';
import { review } from './review.ts';
import { sidecarSetOf, type SidecarSet } from './selection.ts';
import type { Sidecar } from './sidecar.ts';
import { overridesFor, splitPod, type SplitPod } from './split-pod.ts';
import { createComparer } from './verify/comparison.ts';

export interface SidecarFamily extends MutatorFamily {
  /** In the order in which they start. */
  readonly members: readonly Sidecar[];
  /**
   * What the named sidecar renders for this Pod, whether or not the Pod asks for it or has it. Undefined when there is
   * no such sidecar. The status hides from the template only what a sidecar does add. Throws `InjectionDenied` when the
   * Pod's parameters or overrides are not allowed.
   */
  render(name: string, pod: Pod, namespace: KubernetesObject | undefined): RenderedSidecar | undefined;
}

/** All Sidecars are one mutator, since they share the Pod's volumes, its order of containers and one status. */
export function combineSidecars(sidecars: readonly Sidecar[], context: CompileContext): SidecarFamily {
  const configured = sidecarSetOf(sidecars);
  const comparers = new Map<string, CompareWithSidecar>();
  const family: SidecarFamily = {
    members: configured.all,
    // Even with no Sidecar, a Pod that asks for one must be told, and one with a retired sidecar must lose it.
    rules: [POD_CREATE],
    mutate(request, { namespace, report }) {
      try {
        return review(configured, request, namespace, new InjectionReport(report));
      } catch (error) {
        if (!(error instanceof InjectionDenied)) throw error;
        return deny(error.message, { reason: error.reason });
      }
    },
    render(name, pod, namespace) {
      const namespaceName = namespace?.metadata?.name ?? pod.metadata?.namespace ?? 'default';
      const claimed = splitPod(pod, namespaceName, namespace);
      const tested = withoutFalseClaims(claimed, (listed) => renderNamed(configured, listed, claimed));
      return renderNamed(configured, name, tested === pod ? claimed : splitPod(tested, namespaceName, namespace));
    },
    comparerFor(name) {
      if (!configured.byName.has(name)) return undefined;
      const compare = comparers.get(name) ?? createComparer(name, family, context.engineOf('defaulter'));
      comparers.set(name, compare);
      return compare;
    },
  };
  return family;
}

function renderNamed(configured: SidecarSet, name: string, subject: SplitPod): RenderedSidecar | undefined {
  const sidecar = configured.byName.get(name);
  if (!sidecar) return undefined;
  // Both versions are the operator's own, and replicas can briefly disagree on which one a workload gets.
  const isCanary = subject.statuses.some((status) => status.name === name && status.canary === true);
  const version = isCanary && sidecar.canary?.isShadow === false ? sidecar.canary : sidecar.stable;
  return renderSidecar(version, subject.view, overridesFor(subject, name));
}
