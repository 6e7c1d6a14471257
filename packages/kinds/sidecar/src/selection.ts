import { quote, type AdmissionRequest, type KubernetesObject } from '@kube-usher/admission-types';
import { suggest } from '@kube-usher/documents';
import { INJECT_KEY, inShadow, mismatchOf, reportShadow, type Mismatch } from '@kube-usher/engine';
import { isWindowsPod, workloadOf, type Pod } from '@kube-usher/kubernetes';
import { digest } from './digest.ts';
import { InjectionDenied } from './injection-denied.ts';
import { SIDECARS_ANNOTATION } from './names.ts';
import type { InjectionReport, SkipReason } from './report.ts';
import type { Sidecar, Version } from './sidecar.ts';

export interface SidecarSet {
  /** In the order in which they start. */
  readonly all: readonly Sidecar[];
  readonly byName: ReadonlyMap<string, Sidecar>;
  readonly defaults: readonly Sidecar[];
}

export function sidecarSetOf(sidecars: readonly Sidecar[]): SidecarSet {
  const all = sidecars.toSorted((a, b) => a.spec.order - b.spec.order);
  return { all, byName: new Map(all.map((one) => [one.name, one])), defaults: all.filter((one) => one.spec.default) };
}

export function hasOptedOut({ metadata }: Pod): boolean {
  return isFalse(metadata?.labels?.[INJECT_KEY]) || isFalse(metadata?.annotations?.[INJECT_KEY]);
}

function isFalse(value: unknown): boolean {
  return typeof value === 'string' && value.trim().toLowerCase() === 'false';
}

/** The sidecars that this Pod is to have. `request.object` holds nothing that we injected. Throws `InjectionDenied`. */
export function selectSidecars(
  configured: SidecarSet,
  request: AdmissionRequest<Pod> & { readonly object: Pod },
  namespace: KubernetesObject | undefined,
  report: InjectionReport,
): Sidecar[] {
  const pod = request.object;
  const asked = askedFor(configured, pod, namespace);
  for (const sidecar of configured.defaults) {
    if (!asked.includes(sidecar)) report.skip(sidecar, 'deselected', `${SIDECARS_ANNOTATION} removes it`);
  }
  if (report.explain) {
    for (const { id, name } of configured.all.filter((one) => !one.spec.default && !asked.includes(one))) {
      const detail = `it is not a default; ask for it with the annotation ${SIDECARS_ANNOTATION}: ${name}`;
      report.explain({ document: id, type: 'skipped', detail });
    }
  }

  return asked.filter((sidecar) => {
    const mismatch = sidecar.isShadow
      ? mismatchInShadow(sidecar, request, namespace, report)
      : mismatchOf(sidecar, request, namespace);
    const obstacle = obstacleTo(sidecar, pod, mismatch);
    if (obstacle?.reason === 'match-condition-error') {
      throw new InjectionDenied(obstacle.reason, `sidecar ${sidecar.name}: ${obstacle.why}`);
    }
    if (obstacle) report.skip(sidecar, obstacle.reason, obstacle.why);
    return !obstacle;
  });
}

/** Why the Pod does not get the sidecar, even if it asks for it. `pod` holds nothing that we injected. */
export function obstacleTo(
  sidecar: Sidecar,
  pod: Pod,
  mismatch: Mismatch | undefined,
): { reason: SkipReason | 'match-condition-error'; why: string } | undefined {
  if (mismatch) return { reason: mismatch.by === 'error' ? 'match-condition-error' : 'not-matched', why: mismatch.why };
  if (pod.spec?.hostNetwork === true && !sidecar.spec.allowHostNetwork) {
    return { reason: 'host-network', why: 'the Pod has hostNetwork: true, and the sidecar lacks allowHostNetwork' };
  }
  if (isWindowsPod(pod) === (sidecar.spec.os === 'windows')) return undefined;
  return { reason: 'other-os', why: `the sidecar is for ${sidecar.spec.os}, and the Pod is not` };
}

/** What is injected when the Pod is to have `version`. A shadow canary falls back to its stable version. */
export function appliedVersionOf({ stable }: Sidecar, version: Version): Version | undefined {
  return [version, stable].find(({ isShadow }) => !isShadow);
}

/** A Shadow sidecar whose conditions run out of time is left out, and does not fail the review. */
function mismatchInShadow(
  sidecar: Sidecar,
  request: AdmissionRequest,
  namespace: KubernetesObject | undefined,
  { review }: InjectionReport,
): Mismatch | undefined {
  return inShadow<Mismatch | undefined>(
    () => mismatchOf(sidecar, request, namespace),
    (why) => {
      reportShadow(sidecar.id, { would: 'fail', why }, review);
      return { by: 'matchConditions', why };
    },
  );
}

function askedFor(configured: SidecarSet, pod: Pod, namespace: KubernetesObject | undefined): readonly Sidecar[] {
  const ofNamespace = namespace?.metadata?.annotations?.[SIDECARS_ANNOTATION];
  const ofPod = pod.metadata?.annotations?.[SIDECARS_ANNOTATION];
  if (ofNamespace === undefined && ofPod === undefined) return configured.defaults;

  const asked = new Set(configured.defaults);
  for (const [place, text] of [
    ['its namespace', ofNamespace],
    ['the Pod', ofPod],
  ] as const) {
    for (const entry of typeof text === 'string' ? text.split(/[\s,]+/).filter(Boolean) : []) {
      const name = entry.replace(/^-/, '');
      const sidecar = configured.byName.get(name);
      if (!sidecar) {
        const help = suggest(name, [...configured.byName.keys()]);
        const message = `annotation ${SIDECARS_ANNOTATION} on ${place} names the unknown sidecar ${quote(name)}; ${help}`;
        throw new InjectionDenied('unknown-sidecar', message);
      }
      if (name === entry) asked.add(sidecar);
      else asked.delete(sidecar);
    }
  }
  return configured.all.filter((sidecar) => asked.has(sidecar));
}

/**
 * The canary for its namespaces and its share of workloads, else the sidecar's own version. The choice rests on names
 * alone, so every replica makes the same one, and a workload that has the canary keeps it as the share grows.
 */
export function versionFor({ name, spec, stable, canary }: Sidecar, pod: Pod, namespace: string): Version {
  if (!canary || !spec.canary) return stable;
  if (spec.canary.namespaces.includes(namespace)) return canary;
  const workload = workloadOf(pod);
  const draw = Buffer.from(
    digest(`${name} ${namespace} ${workload.kind} ${workload.name}`),
    'base64url',
  ).readUInt32BE();
  return (draw / 2 ** 32) * 100 < spec.canary.percent ? canary : stable;
}
