// A policy that decodes the object into typed structs returns it without the fields that its types lack. One built
// before native sidecars drops their `restartPolicy`, and the Pod then never starts. Its answer cannot tell such a loss
// from a removal that it meant, but its behaviour can, and asking is safe because a policy has no side effects.
import { getField, isObject, setField, TextMap, toJson, valueAt, type JsonObject } from '@kube-usher/admission-types';
import type { Path } from '@kube-usher/documents';
import { podTemplatePath, resourceOf, unknownFields } from '@kube-usher/kubernetes';
import { AnswerError } from './module-error.ts';
import { countValues, MAX_VALUES } from './request-size.ts';
import { pathOf, undoRoundTrip, type Missing } from './round-trip.ts';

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
const MAPS = ['labels', 'annotations', 'matchLabels', 'nodeSelector', 'limits', 'requests', 'data'];
const MAX_TRIALS = 32;
const MAX_REMEMBERED = 1000;
/** One review's trials together may copy this much. What they learn is kept, so a later review needs fewer. */
const TRIAL_BUDGET = { values: MAX_VALUES, mebibytes: 12 };
/** The total length of the paths of the missing fields. */
const MAX_PATH_CHARACTERS = 1_000_000;

/** It remembers what it learns, so a policy is asked once for each kind and field. */
export function createRestorer(): Restorer {
  const habitsByKind = createMemory<Habits>();
  const isReadByField = createMemory<boolean>();

  return async (before, after, unlimitedTrial) => {
    const isBuiltIn = resourceOf(before).namespaced !== undefined;
    const missing = undoRoundTrip(before, after, isBuiltIn).filter(
      ({ place }) => !MAPS.includes(String(place.parent?.step)),
    );
    if (missing.length === 0) return;

    const trial = withinBudget(unlimitedTrial, before);
    const kind = JSON.stringify([before.apiVersion, before.kind]);
    const habits = habitsByKind.get(kind) ?? habitsByKind.set(kind, await learnHabits(before, trial));
    if (!habits.dropsUnknown) return;
    let unknownToUs: TextMap<true> | undefined;

    let trials = 0;
    let characters = 0;
    for (const field of missing) {
      const path = pathOf(field.place);
      const pathText = JSON.stringify(path);
      characters += pathText.length;
      if (characters > MAX_PATH_CHARACTERS) {
        throw new AnswerError(
          `the paths of the fields that it dropped pass the limit of ${MAX_PATH_CHARACTERS.toLocaleString('en')} characters`,
        );
      }
      const name = kind + JSON.stringify(path.filter((step) => typeof step === 'string'));
      let isRead = habits.dropsZeros && isZero(field.value) ? false : isReadByField.get(name);
      if (isRead === undefined && habits.checksTypes && trials++ < MAX_TRIALS) {
        isRead = isReadByField.set(name, await reads(field, before, trial));
      }
      if (!(isRead ?? !(unknownToUs ??= unknownPodFields(before)).has(pathText))) field.restore();
    }
  };
}

function withinBudget(trial: Trial, before: JsonObject): Trial {
  const { values, mebibytes } = TRIAL_BUDGET;
  let left: number | undefined;
  return (object) => {
    left ??= Math.floor(Math.min(values / countValues(before), (mebibytes * 1024 * 1024) / toJson(before).length));
    if (left-- > 0) return trial(object);
    const limit = `${values.toLocaleString('en')} values or ${mebibytes} MiB`;
    throw new AnswerError(`finding out which fields it dropped by accident would copy more than the limit of ${limit}`);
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
async function reads({ place, value }: Missing, object: JsonObject, trial: Trial): Promise<boolean> {
  return (await trial(withField(object, pathOf(place), typeof value === 'boolean' ? 'wrong' : true))) === undefined;
}

/** Where the policy gives nothing away, a field that our own table of a Pod lacks is taken to be new to it too. */
function unknownPodFields(object: JsonObject): TextMap<true> {
  const root = object.kind === 'Pod' ? [] : podTemplatePath(object);
  const fields = root ? unknownFields(valueAt(object, root), 'Pod', root) : [];
  return new TextMap(fields.map(({ path }) => [JSON.stringify(path), true] as const));
}

function isZero(value: unknown): boolean {
  return value === false || value === 0 || value === '' || (Array.isArray(value) && value.length === 0);
}

/** A copy with one field set, which shares all that is off the path. */
function withField<T>(holder: T, [step, ...rest]: Path, value: unknown): T {
  if (step === undefined) return value as T;
  if (Array.isArray(holder)) return holder.with(Number(step), withField(holder[Number(step)], rest, value)) as T;
  if (!isObject(holder)) return holder;
  const copy = { ...holder };
  setField(copy, String(step), withField(getField(holder, String(step)), rest, value));
  return copy;
}

/** A map that is emptied when it is full. */
function createMemory<T>(): { get(key: string): T | undefined; set(key: string, value: T): T } {
  let entries = new TextMap<T>();
  return {
    get: (key) => entries.get(key),
    set(key, value) {
      if (entries.size >= MAX_REMEMBERED) entries = new TextMap();
      entries.set(key, value);
      return value;
    },
  };
}
