import type { Pod } from '@kube-usher/kubernetes';
import { settle } from './adoption.ts';
import { assemble, changeFor } from './assemble.ts';
import { renderSidecar } from './render.ts';
import type { InjectionReport } from './report.ts';
import type { SidecarSet } from './selection.ts';
import type { Version } from './sidecar.ts';
import { overridesFor, type SplitPod } from './split-pod.ts';

export interface Injection {
  /** The subject's own Pod when nothing is to change. */
  readonly pod: Pod;
  /** How many sidecars it has. */
  readonly count: number;
}

/** Gives the Pod these sidecars and no others. Throws `InjectionDenied`. */
export function inject(
  subject: SplitPod,
  versions: readonly Version[],
  configured: SidecarSet,
  report: InjectionReport,
): Injection {
  const settlement = settle(subject, versions, report);
  const { sidecars } = settlement;
  const changes = sidecars.map((sidecar) => {
    const { version } = sidecar;
    const change = changeFor(sidecar, settlement);
    report.count(version, change);
    if (version.isCanary) report.count(version, 'canary');
    if (change !== 'current') sidecar.warnings.forEach(report.warn);
    if (report.explain) {
      report.explain({
        document: version.id,
        type: 'matched',
        detail: version.isCanary ? `${change} (canary)` : change,
      });
      renderSidecar(version, settlement.subject.view, overridesFor(subject, version.name), report.explain);
    }
    return change;
  });

  const retired = subject.statuses.filter(({ name }) => !sidecars.some(({ version }) => version.name === name));
  // A Pod's author can write any name into a status, so only those that we know become metric labels.
  for (const { name } of retired) report.count(configured.byName.get(name) ?? { id: 'Sidecar', name }, 'removed');

  for (const placeholder of subject.placeholders) {
    if (sidecars.some(({ overrides }) => overrides.some(({ name }) => name === placeholder.name))) continue;
    report.warn(
      `container ${placeholder.name} has image: auto, and no injected sidecar has that name, so it is left alone`,
    );
  }

  const isSettled = retired.length === 0 && changes.every((change) => change === 'current');
  return { pod: isSettled ? subject.pod : assemble(settlement, changes, report), count: sidecars.length };
}
