import type { Pod } from '@kube-usher/kubernetes';
import { createPatch } from '@kube-usher/patch-builder';
import { inject } from './inject.ts';
import { Refusal } from './refusal.ts';
import { Report } from './report.ts';
import type { Catalogue } from './selection.ts';
import type { Version } from './sidecar.ts';
import { splitOff, type Subject } from './subject.ts';

const MAX_PATHS = 50;

/** Works out what one shadow version would change in `applied`, and reports the paths. It never fails the review. */
export function reportShadow(
  shadow: Version,
  trial: { subject: Subject; versions: readonly Version[]; catalogue: Catalogue; applied: Pod },
  report: Report,
): void {
  const say = (event: `shadow-${string}`, detail: string): void => {
    report.count(shadow, event);
    report.audit('shadow', `${shadow.name} ${detail}`);
    report.explain?.({ document: shadow.id, type: 'skipped', detail: `in Shadow mode; it ${detail}` });
  };
  try {
    const { pod } = inject(trial.subject, trial.versions, trial.catalogue, new Report());
    const paths = createPatch(splitOff(trial.applied, []).own, splitOff(pod, []).own).map(({ path }) => path);
    const more = paths.length > MAX_PATHS ? ` and ${paths.length - MAX_PATHS} more` : '';
    if (paths.length === 0) say('shadow-unchanged', 'would change nothing');
    else say('shadow-changed', `would change ${paths.slice(0, MAX_PATHS).join(', ')}${more}`);
  } catch (error) {
    if (error instanceof Refusal) say('shadow-denied', `would deny: ${error.message}`);
    else say('shadow-failed', `would fail: ${(error as Error).message}`);
  }
}
