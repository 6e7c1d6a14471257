import {
  getField,
  isObject,
  parseJson,
  toJson,
  type AdmissionRequest,
  type JsonObject,
  type ReviewContext,
} from '@kube-usher/admission-types';
import { errorAt } from '@kube-usher/documents';
import { compileGuest, GuestError, startGuest, type CallOptions, type Guest, type GuestReply } from '@kube-usher/wapc';
import { checkObject, readCode, readNotes } from './answer-fields.ts';
import { createRestorer, type Trial } from './lost-fields.ts';
import { AnswerError, ModuleError } from './module-error.ts';
import { checkMetadata } from './policy-metadata.ts';
import { refuseOversized } from './request-size.ts';
import type { Decision, Runner, RunnerSource } from './runner.ts';

/** Loads a Kubewarden policy, and has it check its settings. Rejects with `DocumentError`. */
export async function loadPolicy(source: RunnerSource): Promise<Runner> {
  const { id, spec, options } = source;
  const settings = toJson(source.settings);
  let guest: Guest | undefined;
  try {
    const compiled = await compileGuest(source.bytes);
    checkMetadata(compiled, source);
    guest = startGuest(compiled, {
      timeoutMs: spec.timeoutSeconds && spec.timeoutSeconds * 1000,
      logCalls: ['kubewarden/tracing/log'],
      onOutput: (text) => options.onOutput?.(id, text),
    });
    await checkSettings(guest, settings, source);
    guest.expectNoCalls();
    return runnerOf(guest, settings, id);
  } catch (error) {
    guest?.close();
    if (!(error instanceof GuestError)) throw error;
    throw errorAt(source.source, ['spec', 'file'], `cannot use ${source.file}: ${describe(error)}`);
  }
}

async function checkSettings(guest: Guest, settings: string, { source }: RunnerSource): Promise<void> {
  const refusal = (message: string): Error => errorAt(source, ['spec', 'settings'], message);
  const { response, unsupportedCall } = await guest.call('validate_settings', settings).catch((error: unknown) => {
    // The Rust SDK reports settings of the wrong shape as an error, and not as a refusal.
    if (!(error instanceof GuestError) || error.failure === 'invalid') throw error;
    throw refusal(`the policy could not check them: ${describe(error)}`);
  });
  if (unsupportedCall)
    throw new GuestError('invalid', `it needs the host call ${unsupportedCall}, which is not supported`);
  const { valid, message } = objectIn(response) ?? {};
  if (typeof valid !== 'boolean') throw new GuestError('invalid', 'its answer to validate_settings has no "valid"');
  if (!valid) throw refusal(`the policy refuses them${typeof message === 'string' ? `: ${message}` : ''}`);
}

/** At load the policy has seen no object, so its own words can be shown. */
function describe({ message, detail }: GuestError): string {
  return detail ? `${message}: ${detail.replace(/\s+/g, ' ').slice(0, 1000)}` : message;
}

function runnerOf(guest: Guest, settings: string, id: string): Runner {
  const restore = createRestorer();
  const validate = (request: AdmissionRequest, options: CallOptions): Promise<GuestReply> =>
    guest.call('validate', payloadOf(request, settings), options);

  async function decide(request: AdmissionRequest, context: ReviewContext): Promise<Decision> {
    const refusal = refuseOversized(request);
    if (refusal) return refusal;
    const { response, unsupportedCall } = await validate(request, context);
    const answer = objectIn(response);
    if (typeof answer?.accepted !== 'boolean') throw new ModuleError(id, 'its answer is not JSON with "accepted"');
    const notes = readNotes(answer.warnings, answer.audit_annotations);
    if (!answer.accepted) {
      const message = typeof answer.message === 'string' && answer.message ? answer.message : 'refused with no message';
      return { ...notes, denial: { message, code: readCode(answer.code) } };
    }
    // A denial stands, since a failure would be let through by a webhook that ignores failures.
    if (unsupportedCall)
      throw new AnswerError(`it accepted after the host call ${unsupportedCall}, which is not supported`);
    const mutated = mutationIn(answer);
    if (mutated === undefined) return notes;

    const trial: Trial = (object) =>
      validate({ ...request, object } as AdmissionRequest, { signal: context.signal, isQuiet: true }).then(
        (reply) => {
          const other = objectIn(reply.response);
          return other?.accepted === true ? mutationIn(other) : undefined;
        },
        (error: unknown) => {
          if (error instanceof GuestError && (error.failure === 'error' || error.failure === 'trap')) return undefined;
          throw error;
        },
      );
    // A Go struct leaves out the two that were never set.
    const { apiVersion, kind } = request.object ?? {};
    const object = checkObject(isObject(mutated) ? { apiVersion, kind, ...mutated } : mutated, request);
    await restore(request.object as JsonObject, object, trial);
    return { ...notes, object };
  }

  return {
    run: (request, context) =>
      decide(request, context).catch((error: unknown) => {
        throw error instanceof GuestError || error instanceof AnswerError
          ? new ModuleError(id, error.message, error.detail)
          : error;
      }),
    close: () => guest.close(),
  };
}

/** The API server writes null for a request with no options, which the Rust SDK's map cannot hold. */
function payloadOf(request: AdmissionRequest, settings: string): string {
  const sent = getField(request, 'options') === null ? { ...request, options: undefined } : request;
  return `{"request":${toJson(sent)},"settings":${settings}}`;
}

/** Early SDKs send the object as JSON in a string, which is empty when there is none. */
function mutationIn(answer: JsonObject): unknown {
  const mutated = getField(answer, 'mutated_object');
  if (mutated == null || mutated === '') return undefined;
  return typeof mutated === 'string' ? (objectIn(mutated) ?? mutated) : mutated;
}

function objectIn(text: string): JsonObject | undefined {
  try {
    const value = parseJson(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
