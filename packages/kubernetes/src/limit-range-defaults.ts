import type { JsonObject } from '@kube-usher/admission-types';
import type { LimitRange } from './limit-ranger.ts';
import { entriesOf } from './pod.ts';

/**
 * What the LimitRanger plugin gives a container that lacks it. The API server takes a missing `default` from `max`, and
 * a missing `defaultRequest` from `default` or else from `min`.
 */
export function containerDefaultsOf(range: LimitRange): Record<'requests' | 'limits', JsonObject> {
  const defaults = { requests: {}, limits: {} };
  for (const item of entriesOf(range.spec?.limits).filter(({ type }) => type === 'Container')) {
    Object.assign(defaults.limits, item.max, item.default);
    Object.assign(defaults.requests, item.min, item.max, item.default, item.defaultRequest);
  }
  return defaults;
}
