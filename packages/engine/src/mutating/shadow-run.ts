// Runs a mutator that is in Shadow mode, under a deadline of its own.
import type { AdmissionRequest } from '@kube-usher/admission-types';
import { andThen } from '../awaitable.ts';
import { beginStep } from '../budget.ts';
import { StepContext } from '../step-context.ts';
import { isDenied, type Mutator } from '../step.ts';
import { changedFields, reportShadow, type ShadowResult } from './shadow.ts';

/** How long a mutator that changes nothing may hold up the reply. */
const TIMEOUT_MS = 1000;

/** The mutator sees a dry run, and its warnings go nowhere. Whatever it does, this does not fail the review. */
export async function runInShadow(mutator: Mutator, request: AdmissionRequest, context: StepContext): Promise<void> {
  const { namespace, lookups, report } = context;
  const own = new AbortController();
  const timer = setTimeout(() => own.abort(new DOMException('the shadow ran out of time', 'TimeoutError')), TIMEOUT_MS);
  const signal = AbortSignal.any([context.signal, own.signal]);
  const late = new Promise<ShadowResult>((resolve) => {
    const giveUp = (): void => {
      const when = own.signal.aborted ? `in ${TIMEOUT_MS / 1000} s` : 'before the deadline';
      resolve({ would: 'fail', why: `it had no answer ${when}` });
    };
    if (signal.aborted) giveUp();
    else signal.addEventListener('abort', giveUp);
  });
  const run = resultOf(mutator, request, new StepContext({ namespace, signal }, lookups));
  const result = await Promise.race([run, late]);
  clearTimeout(timer);
  // Node keeps a combined signal that has a listener until it aborts.
  own.abort();
  reportShadow(mutator.id, result, report);
}

async function resultOf(mutator: Mutator, request: AdmissionRequest, context: StepContext): Promise<ShadowResult> {
  try {
    beginStep();
    return await andThen(mutator.mutate({ ...request, dryRun: true }, context), (result): ShadowResult =>
      isDenied(result)
        ? { would: 'deny', why: result.message }
        : { would: 'change', paths: changedFields(request.object ?? {}, result.object ?? {}) },
    );
  } catch (error) {
    return { would: 'fail', why: (error as Error).message };
  }
}
