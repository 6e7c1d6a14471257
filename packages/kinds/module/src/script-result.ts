import {
  getField,
  isEqual,
  isObject,
  MAX_NESTING,
  setField,
  type AdmissionRequest,
  type JsonObject,
  type PatchOperation,
} from '@kube-usher/admission-types';
import { applyPatch } from '@kube-usher/patch-builder';
import { checkObject, readCode, readNotes } from './answer-fields.ts';
import { textOf } from './evaluate.ts';
import { AnswerError } from './module-error.ts';
import { countValues, MAX_VALUES } from './request-size.ts';
import type { Decision } from './runner.ts';
import { encode } from './script-protocol.ts';

const MAX_ANSWER_MIB = 8;
/** An object at the limit for a request leaves the Module room to add to it. */
const MAX_ANSWER_VALUES = 1.5 * MAX_VALUES;

/** The encoded `ScriptAnswer` for a handler's result. `readRequest` gives a copy that the handler has not edited. */
export function answerOf(result: unknown, readRequest: () => AdmissionRequest, mutating: boolean): string {
  try {
    const decision = readResult(result, readRequest, mutating);
    if (countValues(decision, MAX_ANSWER_VALUES) > MAX_ANSWER_VALUES) {
      throw new AnswerError(`its answer holds more than ${MAX_ANSWER_VALUES.toLocaleString('en')} values`);
    }
    const text = encode({ decision });
    if (text.length > MAX_ANSWER_MIB * 1024 * 1024)
      throw new AnswerError(`its answer is larger than ${MAX_ANSWER_MIB} MiB`);
    return text;
  } catch (error) {
    if (!(error instanceof AnswerError)) throw error;
    return encode({ failure: { cause: error.message, detail: error.detail } });
  }
}

/** Checks what a handler returned. Nothing that is unclear, such as `undefined` or `{ allowed: false }`, is an allow. */
function readResult(result: unknown, readRequest: () => AdmissionRequest, mutating: boolean): Decision {
  const isBareObject = getField(result, 'apiVersion') !== undefined && getField(result, 'kind') !== undefined;
  const outcome = isBareObject ? { verdict: 'patched', object: result } : isObject(result) ? result : {};
  const notes = readNotes(getField(outcome, 'warnings'), getField(outcome, 'auditAnnotations'));

  switch (outcome.verdict) {
    case 'allowed':
      return notes;
    case 'denied': {
      const message = getField(outcome, 'message');
      if (typeof message !== 'string' || message === '') throw new AnswerError('its denial has no message');
      return { ...notes, denial: { message, code: readCode(getField(outcome, 'code')) } };
    }
    case 'patched': {
      const request = readRequest();
      const object = checkObject(changedObject(outcome, request.object ?? {}), request);
      if (isEqual(object, request.object)) return notes;
      if (mutating) return { ...notes, object };
      throw new AnswerError('it changed the object, and the Module is not mutating');
    }
    default:
      throw new AnswerError('it must return the object, or the allow(), deny(), patch() or mutate() of its context');
  }
}

function changedObject({ object, patch }: JsonObject, original: object): unknown {
  try {
    return object === undefined ? applyPatch(original, toPlain(patch, 0) as PatchOperation[]) : toPlain(object, 0);
  } catch (error) {
    // The patch library's own message prints the object.
    const cause = object === undefined ? 'its patch does not apply' : 'the object that it returned is not JSON';
    throw new AnswerError(cause, textOf(error));
  }
}

/** A copy that holds only JSON's values, and shares nothing with the module. */
function toPlain(value: unknown, depth: number): unknown {
  if (depth > MAX_NESTING) throw new Error('it contains itself, or is nested too deeply');
  if (value === null || ['string', 'boolean', 'bigint'].includes(typeof value) || Number.isFinite(value)) return value;
  if (Array.isArray(value)) return Array.from(value, (item: unknown) => toPlain(item ?? null, depth + 1));
  if (isObject(value) && typeof value.toJSON === 'function') {
    return toPlain((value as { toJSON(): unknown }).toJSON(), depth + 1);
  }
  const type = Object.prototype.toString.call(value).slice(8, -1);
  if (type !== 'Object') throw new Error(`it holds a ${type} that JSON cannot express`);
  const copy: JsonObject = {};
  for (const [key, field] of Object.entries(value as JsonObject)) {
    if (field !== undefined) setField(copy, key, toPlain(field, depth + 1));
  }
  return copy;
}
