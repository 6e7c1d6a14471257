import type { AdmissionRequest } from '@kube-usher/admission-types';
import { isPodRequest } from '@kube-usher/kubernetes';
import type { Rule } from '@kube-usher/rule-matching';
import { allOf, andThen, unlessOverBudget, type Awaitable } from '../awaitable.ts';
import { asAdvisory, isInsideReview, withBudget } from '../budget.ts';
import type { Engine, EngineContext } from '../engine.ts';
import { groupExceptions, type Exception } from '../exceptions/exception.ts';
import { excuseFindings, excuseUnjudged, type ExcuseScope } from '../exceptions/excuse.ts';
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

interface Call {
  /** It came through the webhook entry that fails open. */
  readonly isAdvisory: boolean;
  /** It is part of another review, as for a workload's Pod. That one answers for running out of time. */
  readonly isNested: boolean;
}

const NOTHING: readonly JudgedFinding[] = [];

export function createValidatingEngine(parts: ValidatingParts): ValidatingEngine {
  const { validators, exceptions = [], preview, lookups, now } = parts;
  // Those that deny go first, so that the others can have the time and the findings that they leave.
  const candidatesFor = indexSteps([...validators.filter(denies), ...validators.filter((one) => !denies(one))]);
  const positions = new Map(validators.map((validator, position) => [validator, position]));
  const byPosition = (a: JudgedFinding, b: JudgedFinding): number =>
    (positions.get(a.validator) ?? 0) - (positions.get(b.validator) ?? 0);
  const exceptionsOf = groupExceptions(exceptions);

  function validate(
    request: AdmissionRequest,
    context: StepContext,
    { isAdvisory, isNested }: Call,
  ): Awaitable<Validation> {
    const subject = subjectOf(request, context.namespace);
    let time: number | undefined;
    const scopeOf = (validator: Validator): ExcuseScope => ({
      subject,
      context,
      exceptions: exceptionsOf(validator),
      now: (time ??= now()),
    });
    const run = (validator: Validator): Awaitable<readonly JudgedFinding[]> => {
      const findings = judge(validator, subject, context, isAdvisory);
      if (findings === NO_FINDINGS) return NOTHING;
      return andThen(findings, (found) => excuseFindings(validator, found, scopeOf(validator)));
    };
    const runInTime = (validator: Validator): Awaitable<readonly JudgedFinding[]> =>
      unlessOverBudget(
        () => run(validator),
        ({ message }) => [excuseUnjudged(validator, { check: 'limit', message, isError: true }, scopeOf(validator))],
      );

    const results: Awaitable<readonly JudgedFinding[]>[] = [];
    for (const validator of candidatesFor(request, context)) {
      const judged = isNested
        ? run(validator)
        : denies(validator)
          ? runInTime(validator)
          : asAdvisory(() => runInTime(validator));
      if (judged !== NOTHING) results.push(judged);
    }
    if (results.length === 0 && context.report.isEmpty) return COMPLIANT;
    return andThen(allOf(results), (judged) => conclude(judged.flat().sort(byPosition), context.report, time ?? now()));
  }

  function review(request: AdmissionRequest, outer: EngineContext, isNested: boolean): Awaitable<Validation> {
    const context = new StepContext(outer, lookups);
    const validation = validate(request, context, { isAdvisory: outer.isAdvisory === true, isNested });
    if (!preview || isPodRequest(request)) return validation;
    return andThen(validation, (own) => {
      if (own.verdict === 'denied') return own;
      const warnings = asAdvisory(() => preview.warningsFor(request, context, own));
      return andThen(warnings, (more) => withWarnings(own, more));
    });
  }

  return {
    rules: rulesOf(validators.filter(({ canDeny }) => canDeny)),
    advisoryRules: [...rulesOf(validators.filter(({ canDeny }) => !canDeny)), ...(preview?.rules ?? [])],
    steps: validators,
    exceptions,
    review: (request, outer) =>
      isInsideReview()
        ? review(request, outer, true)
        : withBudget(request, parts, outer, () => review(request, outer, false)),
  };
}

function denies({ actions }: Validator): boolean {
  return actions.includes('Deny');
}

function withWarnings(own: Validation, more: PreviewWarnings | undefined): Validation {
  if (!more) return own;
  return { ...own, reason: more.reason ?? own.reason, warnings: [...more.warnings, ...(own.warnings ?? [])] };
}
