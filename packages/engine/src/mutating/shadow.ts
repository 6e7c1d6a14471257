import { abridge } from '@kube-usher/admission-types';
import { formatPath } from '@kube-usher/documents';
import { createPatch } from '@kube-usher/patch-builder';
import { asAdvisory, checkBudget, OverBudgetError } from '../budget.ts';
import { listSome, type Report } from '../report.ts';

/** What a document in Shadow mode would have done. */
export type ShadowResult =
  | { readonly would: 'change' | 'set'; readonly paths: readonly string[] }
  | { readonly would: 'deny' | 'fail'; readonly why: string };

/** A Pod with thousands of containers must not fill the audit log. */
const MAX_PATHS = 50;
const MAX_LENGTH = 16 * 1024;

/** Does a Shadow document's work. If time runs out on the way, `otherwise` hears why, and the review goes on. */
export function inShadow<T>(work: () => T, otherwise: (why: string) => T): T {
  try {
    return asAdvisory(work);
  } catch (error) {
    if (error instanceof OverBudgetError) return otherwise(error.message);
    throw error;
  }
}

/** Counts the result, and writes it to the audit log. It names paths, and never their values. */
export function reportShadow(document: string, result: ShadowResult, report: Report): void {
  const [event, text] = describe(result);
  report.count(document, `shadow-${event}`);
  report.annotate('shadow', `${document} would ${abridge(text, MAX_LENGTH)}`);
  report.explain?.({ document, type: 'skipped', detail: `in Shadow mode; it would ${text}` });
}

function describe(result: ShadowResult): [event: string, text: string] {
  if ('why' in result) return [result.would === 'deny' ? 'denied' : 'failed', `${result.would}: ${result.why}`];
  if (result.paths.length === 0) return ['unchanged', 'change nothing'];
  return ['changed', `${result.would} ${listSome(result.paths, MAX_PATHS)}`];
}

/** The fields in which two objects differ, as people write them: `spec.containers[0].image`. */
export function changedFields(before: object, after: object): string[] {
  const keyOf = (step: string): string | number =>
    /^\d+$/.test(step) ? Number(step) : step.replaceAll('~1', '/').replaceAll('~0', '~');
  checkBudget();
  return createPatch(before, after).map(({ path }) => formatPath(path.split('/').slice(1).map(keyOf)));
}
