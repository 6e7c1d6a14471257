import { getField, isEqual, isObject } from '@kube-usher/admission-types';
import { EVERY } from '@kube-usher/cel';
import { formatPath, type Path } from '@kube-usher/documents';
import { NO_FINDINGS, type Finding } from '@kube-usher/engine';
import { parseFieldPath, type FieldStep } from './field-path.ts';
import type { Section } from './section.ts';

export function compileImmutable(fields: readonly string[]): Section {
  const paths = fields.map((field) => parseFieldPath(field) ?? []);
  return {
    checks: [{ name: 'immutable' }],
    reads: paths.map((steps) => ({ steps: ['object', ...steps], use: 'value' })),
    // An object that is being created has no such finding, so this is never asked.
    isUnchanged: () => false,
    judge({ request }, _context, limit) {
      if (request.operation !== 'UPDATE') return NO_FINDINGS;
      return paths
        .flatMap((steps) => changes(request.oldObject, request.object, steps, []))
        .slice(0, limit)
        .map(findingAt);
    },
  };
}

/** It quotes neither value, since the object may be a Secret. */
function findingAt(path: Path): Finding {
  const message = `${formatPath(path)} cannot change; put it back as it was, or create the object anew`;
  return { check: 'immutable', message, path };
}

function changes(before: unknown, after: unknown, steps: readonly FieldStep[], at: Path): Path[] {
  if (before === after) return [];
  const [step, ...rest] = steps;
  if (step === undefined) return isEqual(before ?? undefined, after ?? undefined) ? [] : [at];
  if (typeof step === 'number') return changes(member(before, step), member(after, step), rest, [...at, step]);
  if (typeof step === 'string') {
    // A list has no fields, so `containers.image` and `containers.0` would otherwise protect nothing.
    if (Array.isArray(before) || Array.isArray(after)) {
      return changes(before, after, /^\d+$/.test(step) ? [Number(step), ...rest] : [EVERY, ...steps], at);
    }
    return keysOf(steps).flatMap((key, index) =>
      changes(getField(before, key), getField(after, key), rest.slice(index), [...at, key]),
    );
  }

  const [old, current] = [entries(before), entries(after)];
  return [...new Map([...old, ...current])].flatMap(([key, entry]) =>
    changes(old.get(key)?.value, current.get(key)?.value, rest, [...at, entry.step]),
  );
}

/** A dot may be part of a key, so `data.app.conf` covers `data["app.conf"]`. Gives `a`, `a.b`, `a.b.c` for `a.b.c[0]`. */
function keysOf(steps: readonly FieldStep[]): string[] {
  const end = steps.findIndex((step) => typeof step !== 'string');
  const names = end === -1 ? steps : steps.slice(0, end);
  return names.map((_, index) => names.slice(0, index + 1).join('.'));
}

function member(value: unknown, step: number): unknown {
  return Array.isArray(value) ? value[step] : getField(value, String(step));
}

/** A list's entries go by name where each has its own, so that a reordering is no change. */
function entries(collection: unknown): Map<unknown, { step: string | number; value: unknown }> {
  if (isObject(collection)) return new Map(Object.entries(collection).map(([step, value]) => [step, { step, value }]));
  const list: readonly unknown[] = Array.isArray(collection) ? collection : [];
  const names = list.map((value) => getField(value, 'name'));
  const isNamed = names.every((name) => typeof name === 'string') && new Set(names).size === list.length;
  return new Map(list.map((value, step) => [isNamed ? names[step] : step, { step, value }]));
}
