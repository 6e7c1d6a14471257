// Checks of what both sorts of module answer. Null is absent, as that is how the SDKs write it.
import { getField, isObject, type AdmissionRequest, type JsonObject } from '@kube-usher/admission-types';
import type { ModuleNotes } from './handler.ts';
import { AnswerError } from './module-error.ts';

export function readNotes(warnings: unknown, annotations: unknown): ModuleNotes {
  if (warnings != null && !(Array.isArray(warnings) && warnings.every(isString))) {
    throw new AnswerError('its warnings are not a list of strings');
  }
  if (annotations != null && !(isObject(annotations) && Object.values(annotations).every(isString))) {
    throw new AnswerError('its audit annotations are not a map of strings');
  }
  return {
    warnings: warnings ? [...warnings] : undefined,
    auditAnnotations: (annotations ? { ...annotations } : undefined) as ModuleNotes['auditAnnotations'],
  };
}

/** A code that is no HTTP error gives way to the default. */
export function readCode(code: unknown): number | undefined {
  if (code == null) return undefined;
  if (typeof code !== 'number' || !Number.isInteger(code)) throw new AnswerError('its code is not an integer');
  return code >= 400 && code < 600 ? code : undefined;
}

/** The changed object, if it can stand for the request's. */
export function checkObject(object: unknown, request: AdmissionRequest): JsonObject {
  if (!request.object) throw new AnswerError(`it gave a changed object, and ${request.operation} has none`);
  if (!isObject(object)) throw new AnswerError('its changed object is not an object');
  for (const field of ['apiVersion', 'kind']) {
    const [before, after] = [getField(request.object, field), getField(object, field)];
    if (before !== undefined && after !== before) throw new AnswerError(`it changed the object's ${field}`);
  }
  return object;
}

function isString(value: unknown): value is string {
  return typeof value === 'string';
}
