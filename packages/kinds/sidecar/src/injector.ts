import { deny, type AdmissionRequest, type KubernetesObject } from '@kube-usher/admission-types';
import {
  mapDocuments,
  readKind,
  type Configuration,
  type Engine,
  type EngineContext,
  type Mutation,
  type Problem,
} from '@kube-usher/documents';
import type { Pod } from '@kube-usher/kubernetes';
import { withoutFalseClaims } from './claims.ts';
import { Refusal } from './refusal.ts';
import { renderSidecar, type RenderedSidecar } from './render.ts';
import { Report } from './report.ts';
import { review } from './review.ts';
import { sidecarKind } from './schema.ts';
import { catalogueOf, type Catalogue } from './selection.ts';
import { compileSidecar, POD_CREATE, type Sidecar } from './sidecar.ts';
import { overridesFor, subjectOf, type Subject } from './subject.ts';

export interface Injector extends Engine<Mutation> {
  /** In the order in which they start. */
  readonly sidecars: readonly Sidecar[];
  /** Fields in templates that would do nothing, such as misspelt ones. */
  readonly strayFields: readonly Problem[];
  /** Its `events` say what became of each sidecar. */
  review(request: AdmissionRequest, context: EngineContext): Mutation;
  /**
   * What the named sidecar renders for this Pod, whether or not the Pod asks for it or has it. Undefined when there is
   * no such sidecar. The status hides from the template only what a sidecar does add. Throws `Refusal` when the Pod's
   * parameters or overrides are not allowed.
   */
  render(name: string, pod: Pod, namespace: KubernetesObject | undefined): RenderedSidecar | undefined;
}

/** Compiles the `Sidecar` documents. Throws `DocumentError`. */
export function compileInjector(configuration: Configuration): Injector {
  const resources = readKind(configuration, sidecarKind);
  const catalogue = catalogueOf(mapDocuments(resources, (resource) => compileSidecar(resource, configuration)));
  const versions = catalogue.all.flatMap(({ stable, canary }) => (canary ? [stable, canary] : [stable]));

  return {
    rules: [POD_CREATE],
    ignoresManagedFields: resources.every(({ spec }) => !spec.match?.matchConditions),
    sidecars: catalogue.all,
    strayFields: versions.flatMap((one) =>
      one.template.strayFields.map(({ line, message }) => one.locate(line, message)),
    ),
    review(request, context) {
      const report = new Report(context.explain);
      try {
        return review(catalogue, request, context.namespace, report);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        return deny(error.message, { reason: error.reason });
      }
    },
    render(name, pod, namespace) {
      const namespaceName = namespace?.metadata?.name ?? pod.metadata?.namespace ?? 'default';
      const claimed = subjectOf(pod, namespaceName, namespace);
      const tested = withoutFalseClaims(claimed, (listed) => renderNamed(catalogue, listed, claimed));
      return renderNamed(catalogue, name, tested === pod ? claimed : subjectOf(tested, namespaceName, namespace));
    },
  };
}

function renderNamed(catalogue: Catalogue, name: string, subject: Subject): RenderedSidecar | undefined {
  const sidecar = catalogue.byName.get(name);
  if (!sidecar) return undefined;
  // Both versions are the operator's own, and replicas can briefly disagree on which one a workload gets.
  const isCanary = subject.statuses.some((status) => status.name === name && status.canary === true);
  const version = isCanary && sidecar.canary?.isShadow === false ? sidecar.canary : sidecar.stable;
  return renderSidecar(version, subject.view, overridesFor(subject, name));
}
