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
import { ModuleError } from './module-error.ts';
import type { Decision, RunnerSource } from './runner.ts';

/** Checks what a handler returned. Nothing that is unclear, such as `undefined` or `{ allowed: false }`, is an allow. */
export function readResult(result: unknown, request: AdmissionRequest, { id, spec }: RunnerSource): Decision {
  const isBareObject = getField(result, 'apiVersion') !== undefined && getField(result, 'kind') !== undefined;
  const outcome = isBareObject ? { verdict: 'patched', object: result } : isObject(result) ? result : {};
  const notes = readNotes(id, getField(outcome, 'warnings'), getField(outcome, 'auditAnnotations'));

  switch (outcome.verdict) {
    case 'allowed':
      return notes;
    case 'denied': {
      const message = getField(outcome, 'message');
      if (typeof message !== 'string' || message === '') throw new ModuleError(id, 'its denial has no message');
      return { ...notes, denial: { message, code: readCode(id, getField(outcome, 'code')) } };
    }
    case 'patched': {
      const object = checkObject(id, changedObject(id, outcome, request.object ?? {}), request);
      if (spec.mutating || isEqual(object, request.object)) return { ...notes, object };
      throw new ModuleError(id, 'it changed the object, and the Module is not mutating');
    }
    default:
      throw new ModuleError(
        id,
        'it must return the object, or the allow(), deny(), patch() or mutate() of its context',
      );
  }
}

function changedObject(id: string, { object, patch }: JsonObject, original: object): unknown {
  try {
    return object === undefined ? applyPatch(original, toPlain(patch, 0) as PatchOperation[]) : toPlain(object, 0);
  } catch (error) {
    // The patch library's own message prints the object.
    const cause = object === undefined ? 'its patch does not apply' : 'the object that it returned is not JSON';
    throw new ModuleError(id, cause, textOf(error));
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
