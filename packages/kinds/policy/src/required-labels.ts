import { getField } from '@kube-usher/admission-types';
import { NO_FINDINGS, type Finding } from '@kube-usher/engine';
import { hasSameValue, type Section } from './section.ts';

export function compileRequiredLabels(keys: readonly string[]): Section {
  return {
    checks: [{ name: 'requiredLabels' }],
    isUnchanged: hasSameValue,
    judge({ written }) {
      if (!written) return NO_FINDINGS;
      return keys.filter((key) => getField(written.metadata?.labels, key) == null).map(missing);
    },
  };
}

function missing(key: string): Finding {
  const message = `the label "${key}" is missing; add it to metadata.labels`;
  return { check: 'requiredLabels', message, path: ['metadata', 'labels', key] };
}
