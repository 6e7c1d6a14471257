// A policy that decodes the object into typed structs returns it without the fields that its types lack. One built
// before native sidecars drops their `restartPolicy`, and the Pod then never starts. Its answer cannot tell such a loss
// from a removal that it meant, but its behaviour can, and asking is safe because a policy has no side effects.
import { clone, getField, isObject, setField, type JsonObject } from '@kube-usher/admission-types';
import type { Path } from '@kube-usher/documents';
import { podTemplatePath, resourceOf, unknownFields } from '@kube-usher/kubernetes';
import { undoRoundTrip, type Missing } from './round-trip.ts';

/** What the policy makes of another object. Undefined if it fails, refuses, or changes nothing. */
export type Trial = (object: JsonObject) => Promise<unknown>;

/** Puts back, in `after`, what the policy lost of `before` without meaning to. */
export type Restorer = (before: JsonObject, after: JsonObject, trial: Trial) => Promise<void>;

/** How a policy treats the objects of one kind. */
interface Habits {
  readonly dropsUnknown: boolean;
  /** Go's `omitempty`, which also drops `allowPrivilegeEscalation: false`. */
  readonly dropsZeros: boolean;
  readonly checksTypes: boolean;
}

const UNHEARD_OF = 'kubeUsherUnknownField';
/** No decoder loses an entry of a map. */
const MAPS = new Set<unknown>(['labels', 'annotations', 'matchLabels', 'nodeSelector', 'limits', 'requests', 'data']);
const MAX_TRIALS = 32;
const MAX_REMEMBERED = 1000;

/** It remembers what it learns, so a policy is asked once for each kind and field. */
export function createRestorer(): Restorer {
  const habitsByKind = new Map<string, Habits>();
  const isReadByField = new Map<string, boolean>();

  return async (before, after, trial) => {
    const isBuiltIn = resourceOf(before).namespaced !== undefined;
    const missing = undoRoundTrip(before, after, isBuiltIn).filter(({ path }) => !MAPS.has(path.at(-2)));
    if (missing.length === 0) return;

    const kind = JSON.stringify([before.apiVersion, before.kind]);
    const habits = habitsByKind.get(kind) ?? remember(habitsByKind, kind, await learnHabits(before, trial));
    if (!habits.dropsUnknown) return;
    const unknownToUs = unknownPodFields(before);

    let trials = 0;
    for (const field of missing) {
      const name = kind + JSON.stringify(field.path.filter((step) => typeof step === 'string'));
      let isRead = habits.dropsZeros && isZero(field.value) ? false : isReadByField.get(name);
      if (isRead === undefined && habits.checksTypes && trials++ < MAX_TRIALS) {
        isRead = remember(isReadByField, name, await reads(field, before, trial));
      }
      if (!(isRead ?? !unknownToUs.has(JSON.stringify(field.path)))) field.restore();
    }
  };
}

async function learnHabits(object: JsonObject, trial: Trial): Promise<Habits> {
  const holders: Path[] = [[], ...(isObject(object.spec) ? [['spec']] : [])];
  const marked = holders.reduce((copy, path) => withField(copy, [...path, UNHEARD_OF], true), object);
  const result = await trial(withField(marked, ['metadata', 'generation'], 0));
  const isKept = (path: Path): boolean => valueAt(result, [...path, UNHEARD_OF]) === true;
  if (result === undefined || holders.every(isKept))
    return { dropsUnknown: false, dropsZeros: false, checksTypes: false };
  const checksTypes = (await trial(withField(object, [holders.length > 1 ? 'spec' : 'metadata'], true))) === undefined;
  const dropsZeros = checksTypes && valueAt(result, ['metadata', 'generation']) === undefined;
  return { dropsUnknown: true, dropsZeros, checksTypes };
}

/** A decoder that knows the field trips over a value of the wrong type. One that does not goes on as before. */
async function reads({ path, value }: Missing, object: JsonObject, trial: Trial): Promise<boolean> {
  return (await trial(withField(object, path, typeof value === 'boolean' ? 'wrong' : true))) === undefined;
}

/** Where the policy gives nothing away, a field that our own table of a Pod lacks is taken to be new to it too. */
function unknownPodFields(object: JsonObject): Set<string> {
  const root = object.kind === 'Pod' ? [] : podTemplatePath(object);
  const fields = root ? unknownFields(valueAt(object, root), 'Pod', root) : [];
  return new Set(fields.map(({ path }) => JSON.stringify(path)));
}

function isZero(value: unknown): boolean {
  return value === false || value === 0 || value === '' || (Array.isArray(value) && value.length === 0);
}

function valueAt(root: unknown, path: Path): unknown {
  return path.reduce(
    (value, step) => (Array.isArray(value) ? value[Number(step)] : getField(value, String(step))),
    root,
  );
}

function withField(object: JsonObject, path: Path, value: unknown): JsonObject {
  const copy = clone(object);
  const holder = valueAt(copy, path.slice(0, -1));
  if (isObject(holder)) setField(holder, String(path.at(-1)), value);
  return copy;
}

function remember<T>(memory: Map<string, T>, key: string, value: T): T {
  if (memory.size >= MAX_REMEMBERED) memory.clear();
  memory.set(key, value);
  return value;
}
