import type { AdmissionRequest } from '@kube-usher/admission-types';
import { isPodRequest } from '@kube-usher/kubernetes';
import type { Rule } from '@kube-usher/rule-matching';
import { allOf, andThen, type Awaitable } from '../awaitable.ts';
import type { Engine } from '../engine.ts';
import { groupExceptions, type Exception } from '../exceptions/exception.ts';
import { excuseFindings } from '../exceptions/excuse.ts';
import { NO_FINDINGS } from '../finding.ts';
import { indexSteps } from '../matching.ts';
import { rulesOf } from '../rules.ts';
import type { EngineSettings } from '../settings.ts';
import { StepContext } from '../step-context.ts';
import type { Validator } from '../step.ts';
import { COMPLIANT, conclude } from './conclude.ts';
import { judge } from './judge.ts';
import type { JudgedFinding, Validation } from './result.ts';
import { subjectOf } from './subject.ts';

export interface ValidatingEngine extends Engine<Validation> {
  readonly advisoryRules: readonly Rule[];
  readonly steps: readonly Validator[];
  readonly exceptions: readonly Exception[];
}

/** Warns whoever applies a workload of what would become of its Pods, which otherwise only its controller would hear. */
export interface PodPreview {
  readonly rules: readonly Rule[];
  /** `own` is the verdict on the workload itself. It never throws, and never denies. */
  warningsFor(request: AdmissionRequest, context: StepContext, own: Validation): Awaitable<PreviewWarnings | undefined>;
}

export interface PreviewWarnings {
  readonly warnings: readonly string[];
  /** Replaces the review's own. */
  readonly reason?: string;
}

export interface ValidatingParts extends EngineSettings {
  /** In the order in which a denial lists them. */
  readonly validators: readonly Validator[];
  readonly preview?: PodPreview | undefined;
}

export function createValidatingEngine(parts: ValidatingParts): ValidatingEngine {
  const { validators, exceptions = [], preview, lookups, now } = parts;
  const candidatesFor = indexSteps(validators);
  const exceptionsOf = groupExceptions(exceptions);

  function validate(request: AdmissionRequest, context: StepContext, isAdvisory: boolean): Awaitable<Validation> {
    const subject = subjectOf(request, context.namespace);
    const results: Awaitable<readonly JudgedFinding[]>[] = [];
    let time: number | undefined;
    for (const validator of candidatesFor(request, context)) {
      const findings = judge(validator, subject, context, isAdvisory);
      if (findings === NO_FINDINGS) continue;
      const scope = { subject, context, exceptions: exceptionsOf(validator), now: (time ??= now()) };
      results.push(andThen(findings, (found) => excuseFindings(validator, found, scope)));
    }
    if (results.length === 0 && context.report.isEmpty) return COMPLIANT;
    return andThen(allOf(results), (judged) => conclude(judged.flat(), context.report, time ?? now()));
  }

  return {
    rules: rulesOf(validators.filter(({ canDeny }) => canDeny)),
    advisoryRules: [...rulesOf(validators.filter(({ canDeny }) => !canDeny)), ...(preview?.rules ?? [])],
    steps: validators,
    exceptions,
    review(request, outer) {
      const context = new StepContext(outer, lookups);
      const validation = validate(request, context, outer.isAdvisory === true);
      if (!preview || isPodRequest(request)) return validation;
      return andThen(validation, (own) =>
        own.verdict === 'denied'
          ? own
          : andThen(preview.warningsFor(request, context, own), (more) => withWarnings(own, more)),
      );
    },
  };
}

function withWarnings(own: Validation, more: PreviewWarnings | undefined): Validation {
  if (!more) return own;
  return { ...own, reason: more.reason ?? own.reason, warnings: [...more.warnings, ...(own.warnings ?? [])] };
}
