import { allow, isObject, type AdmissionRequest, type KubernetesObject } from '@kube-usher/admission-types';
import type { Mutation } from '@kube-usher/documents';
import { isMirrorPod, isPodRequest, type Pod } from '@kube-usher/kubernetes';
import { createPatch } from '@kube-usher/patch-builder';
import { inject } from './inject.ts';
import { INJECT_KEY } from './names.ts';
import type { Report } from './report.ts';
import { hasOptedOut, selectSidecars, versionFor, type Catalogue } from './selection.ts';
import { reportShadow } from './shadow.ts';
import type { Sidecar, Version } from './sidecar.ts';
import { warnOfSlips } from './slips.ts';
import { subjectOf } from './subject.ts';

/** Why a whole Pod gets no sidecar. */
const SKIPS = {
  'not-pod-create': 'sidecars are injected only when a Pod is created',
  'invalid-pod': 'the API server will refuse this Pod',
  'mirror-pod': 'a mirror Pod must stay as its file has it',
  'opted-out': `the Pod has ${INJECT_KEY}: "false"`,
};

interface Choice {
  readonly sidecar: Sidecar;
  readonly version: Version;
}

/** Throws `Refusal`. */
export function review(
  catalogue: Catalogue,
  request: AdmissionRequest,
  namespace: KubernetesObject | undefined,
  report: Report,
): Mutation {
  const skipAll = (reason: keyof typeof SKIPS): Mutation => {
    report.skipPod(reason, catalogue.all, SKIPS[reason]);
    return allow(report.notes(reason));
  };
  if (request.operation !== 'CREATE' || !isPodRequest(request) || request.subResource) return skipAll('not-pod-create');
  const pod: Pod = request.object;
  if (!isWellFormed(pod)) return skipAll('invalid-pod');
  if (isMirrorPod(pod)) return skipAll('mirror-pod');

  const subject = subjectOf(pod, request.namespace ?? pod.metadata?.namespace ?? 'default', namespace);
  const isOptedOut = hasOptedOut(subject.own);
  if (isOptedOut) {
    const skipped = skipAll('opted-out');
    // One that has opted out since it was injected goes on, to lose its sidecars.
    if (subject.statuses.length === 0) return skipped;
  }
  warnOfSlips(subject.own, catalogue, report);
  const ownRequest = subject.own === pod ? request : { ...request, object: subject.own };
  const choices = (isOptedOut ? [] : selectSidecars(catalogue, ownRequest, namespace, report)).map((sidecar) => ({
    sidecar,
    version: versionFor(sidecar, subject.own, subject.namespaceName),
  }));

  const { pod: object, count } = inject(subject, toApply(choices), catalogue, report);
  const shadows = choices.filter(({ version }) => version.isShadow);
  for (const { version } of shadows) {
    reportShadow(version, { subject, versions: toApply(choices, version), catalogue, applied: object }, report);
  }

  const patch = object === pod ? [] : createPatch(pod, object);
  if (patch.length > 0) {
    const reason = subject.statuses.length === 0 ? 'injected' : count > 0 ? 'updated' : 'removed';
    return { verdict: 'patched', patch, object, ...report.notes(reason) };
  }
  if (count === 0 && shadows.length === 0 && report.firstSkip) return allow(report.notes(report.firstSkip));
  const reason = count > 0 ? 'up-to-date' : shadows.length > 0 ? 'shadow' : 'none-selected';
  report.skipPod(reason);
  return allow(report.notes(reason));
}

/** A shadow canary gives way to its sidecar, and a shadow sidecar to nothing, but for the one that is being tried. */
function toApply(choices: readonly Choice[], tried?: Version): Version[] {
  const versions: Version[] = [];
  for (const { sidecar, version } of choices) {
    if (!version.isShadow || version === tried) versions.push(version);
    else if (!sidecar.stable.isShadow) versions.push(sidecar.stable);
  }
  return versions;
}

/** Enough of a Pod to merge into. What is not is left for the API server's own validation to describe. */
function isWellFormed({ metadata, spec }: Pod): boolean {
  const isMap = (value: unknown): boolean => value == null || isObject(value);
  const isNamedList = (list: unknown): boolean =>
    list == null || (Array.isArray(list) && list.every((entry) => isObject(entry) && typeof entry.name === 'string'));
  return (
    isMap(metadata) &&
    isMap(metadata?.labels) &&
    isMap(metadata?.annotations) &&
    isNamedList(spec?.containers) &&
    (spec?.containers?.length ?? 0) > 0 &&
    isNamedList(spec?.initContainers) &&
    isNamedList(spec?.volumes)
  );
}
