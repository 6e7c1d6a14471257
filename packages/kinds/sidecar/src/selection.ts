import type { AdmissionRequest, KubernetesObject } from '@kube-usher/admission-types';
import { suggest } from '@kube-usher/documents';
import { isWindowsPod, workloadOf, type Pod } from '@kube-usher/kubernetes';
import { MatchConditionError } from '@kube-usher/rule-matching';
import { digest } from './digest.ts';
import { INJECT_KEY, SIDECARS_ANNOTATION } from './names.ts';
import { quote, Refusal } from './refusal.ts';
import type { Report } from './report.ts';
import type { Sidecar, Version } from './sidecar.ts';

export interface Catalogue {
  /** In the order in which they start. */
  readonly all: readonly Sidecar[];
  readonly byName: ReadonlyMap<string, Sidecar>;
  readonly defaults: readonly Sidecar[];
}

export function catalogueOf(sidecars: readonly Sidecar[]): Catalogue {
  const all = sidecars.toSorted((a, b) => a.spec.order - b.spec.order);
  return { all, byName: new Map(all.map((one) => [one.name, one])), defaults: all.filter((one) => one.spec.default) };
}

export function hasOptedOut({ metadata }: Pod): boolean {
  return isFalse(metadata?.labels?.[INJECT_KEY]) || isFalse(metadata?.annotations?.[INJECT_KEY]);
}

function isFalse(value: unknown): boolean {
  return typeof value === 'string' && value.trim().toLowerCase() === 'false';
}

/** The sidecars that this Pod is to have. `request.object` holds nothing that we injected. Throws `Refusal`. */
export function selectSidecars(
  catalogue: Catalogue,
  request: AdmissionRequest<Pod> & { readonly object: Pod },
  namespace: KubernetesObject | undefined,
  report: Report,
): Sidecar[] {
  const pod = request.object;
  const asked = askedFor(catalogue, pod, namespace);
  for (const sidecar of catalogue.defaults) {
    if (!asked.includes(sidecar)) report.skip(sidecar, 'deselected', `${SIDECARS_ANNOTATION} removes it`);
  }
  if (report.explain) {
    for (const { id, name } of catalogue.all.filter((one) => !one.spec.default && !asked.includes(one))) {
      const detail = `it is not a default; ask for it with the annotation ${SIDECARS_ANNOTATION}: ${name}`;
      report.explain({ document: id, type: 'skipped', detail });
    }
  }

  return asked.filter((sidecar) => {
    const miss = missOf(sidecar, request, namespace);
    if (miss !== undefined) report.skip(sidecar, 'not-matched', miss);
    else if (pod.spec?.hostNetwork === true && !sidecar.spec.allowHostNetwork) {
      report.skip(sidecar, 'host-network', 'the Pod has hostNetwork: true, and the sidecar lacks allowHostNetwork');
    } else if (isWindowsPod(pod) !== (sidecar.spec.os === 'windows')) {
      report.skip(sidecar, 'other-os', `the sidecar is for ${sidecar.spec.os}, and the Pod is not`);
    } else return true;
    return false;
  });
}

function missOf(
  sidecar: Sidecar,
  request: AdmissionRequest,
  namespace: KubernetesObject | undefined,
): string | undefined {
  try {
    return sidecar.missOf(request, namespace)?.why;
  } catch (error) {
    if (!(error instanceof MatchConditionError)) throw error;
    throw new Refusal('match-condition-error', `sidecar ${sidecar.name}: ${error.message}`);
  }
}

function askedFor(catalogue: Catalogue, pod: Pod, namespace: KubernetesObject | undefined): readonly Sidecar[] {
  const ofNamespace = namespace?.metadata?.annotations?.[SIDECARS_ANNOTATION];
  const ofPod = pod.metadata?.annotations?.[SIDECARS_ANNOTATION];
  if (ofNamespace === undefined && ofPod === undefined) return catalogue.defaults;

  const asked = new Set(catalogue.defaults);
  for (const [place, text] of [
    ['its namespace', ofNamespace],
    ['the Pod', ofPod],
  ] as const) {
    for (const entry of typeof text === 'string' ? text.split(/[\s,]+/).filter(Boolean) : []) {
      const name = entry.replace(/^-/, '');
      const sidecar = catalogue.byName.get(name);
      if (!sidecar) {
        const help = suggest(name, [...catalogue.byName.keys()]);
        const message = `annotation ${SIDECARS_ANNOTATION} on ${place} names the unknown sidecar ${quote(name)}; ${help}`;
        throw new Refusal('unknown-sidecar', message);
      }
      if (name === entry) asked.add(sidecar);
      else asked.delete(sidecar);
    }
  }
  return catalogue.all.filter((sidecar) => asked.has(sidecar));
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
