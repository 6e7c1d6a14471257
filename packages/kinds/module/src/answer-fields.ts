// Checks of what both sorts of module answer. Null is absent, as that is how the SDKs write it.
import { getField, isObject, type AdmissionRequest, type JsonObject } from '@kube-usher/admission-types';
import type { ModuleNotes } from './handler.ts';
import { ModuleError } from './module-error.ts';

export function readNotes(id: string, warnings: unknown, annotations: unknown): ModuleNotes {
  if (warnings != null && !(Array.isArray(warnings) && warnings.every(isString))) {
    throw new ModuleError(id, 'its warnings are not a list of strings');
  }
  if (annotations != null && !(isObject(annotations) && Object.values(annotations).every(isString))) {
    throw new ModuleError(id, 'its audit annotations are not a map of strings');
  }
  return {
    warnings: warnings ?? undefined,
    auditAnnotations: (annotations ?? undefined) as ModuleNotes['auditAnnotations'],
  };
}

/** A code that is no HTTP error gives way to the default. */
export function readCode(id: string, code: unknown): number | undefined {
  if (code == null) return undefined;
  if (typeof code !== 'number' || !Number.isInteger(code)) throw new ModuleError(id, 'its code is not an integer');
  return code >= 400 && code < 600 ? code : undefined;
}

/** The changed object, if it can stand for the request's. */
export function checkObject(id: string, object: unknown, request: AdmissionRequest): JsonObject {
  if (!request.object) throw new ModuleError(id, `it gave a changed object, and ${request.operation} has none`);
  if (!isObject(object)) throw new ModuleError(id, 'its changed object is not an object');
  for (const field of ['apiVersion', 'kind']) {
    const [before, after] = [getField(request.object, field), getField(object, field)];
    if (before !== undefined && after !== before) throw new ModuleError(id, `it changed the object's ${field}`);
  }
  return object;
}

function isString(value: unknown): value is string {
  return typeof value === 'string';
}
