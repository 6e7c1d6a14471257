import { containersOf, type Pod } from '@kube-usher/kubernetes';
import { OverBudgetError } from '../budget.ts';

/** Copying or comparing a large map takes about a microsecond for each key, and cannot be stopped half way. */
const MAX_KEYS = 30_000;

/** Throws `OverBudgetError` if the maps that mutators usually add to have too many keys together. It takes any object. */
export function checkMapKeys({ metadata, spec }: Pod): void {
  let keys = countKeys(metadata?.labels) + countKeys(metadata?.annotations) + countKeys(spec?.nodeSelector);
  for (const { resources } of containersOf(spec)) {
    if (keys <= MAX_KEYS) keys += countKeys(resources?.requests) + countKeys(resources?.limits);
  }
  if (keys <= MAX_KEYS) return;
  throw new OverBudgetError(
    `the object passes the limit of ${MAX_KEYS} labels, annotations, node selectors, requests and limits; remove some`,
  );
}

function countKeys(map: unknown): number {
  return typeof map === 'object' && map !== null ? Object.keys(map).length : 0;
}
