import { clone, type PatchOperation } from '@kube-usher/admission-types';
import { applyPatch as applyInPlace, type Operation } from 'fast-json-patch';
import { createPatch } from './create-patch.ts';

/** Lets `change` edit a copy of the object, and returns the patch that makes the same change. */
export function edit<T extends object>(object: T, change: (draft: T) => void): PatchOperation[] {
  const draft = clone(object);
  change(draft);
  return createPatch(object, draft);
}

/** The patched object. Neither argument changes. An operation whose path does not exist throws. */
export function applyPatch<T extends object>(object: T, operations: readonly PatchOperation[]): T {
  return applyInPlace(clone(object), clone(operations) as Operation[], true).newDocument;
}
