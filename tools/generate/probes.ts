// Learns what OpenAPI does not say, by sending the API server objects and looking at what its webhooks receive.
import { getField, isEqual, isObject, valueAt, type JsonObject } from '@kube-usher/admission-types';
import type { KindRow, TypeRow } from '@kube-usher/kubernetes';
import type { ApiDescription, DescribedKind, DescribedTypes } from './openapi.ts';
import type { Recorder } from './recorder.ts';
import { smallestOf } from './smallest-objects.ts';

/** These change objects before any webhook is called, and what they add would pass for defaults. */
export const WITHOUT_PLUGINS =
  '--disable-admission-plugins=ServiceAccount,Priority,DefaultTolerationSeconds,RuntimeClass,TaintNodesByCondition,StorageObjectInUseProtection';

/** Where a type occurs: in a kind, at the end of a chain of fields. */
interface Place {
  readonly kind: DescribedKind;
  readonly steps: readonly { readonly parent: string; readonly field: string; readonly type: string }[];
}

const ZEROS: JsonObject = { string: '', bytes: '', integer: 0, int64: 0, number: 0, boolean: false };

/** Values that are not zero, and that no default has. */
const OTHERS: JsonObject = {
  string: 'x',
  bytes: 'eA==',
  integer: 7,
  int64: 7,
  number: 7,
  boolean: true,
  quantity: '7n',
  'int-or-string': 7,
  time: '2020-01-01T00:00:00Z',
  'micro-time': '2020-01-01T00:00:00.000000Z',
};

/** The type within any lists and maps. */
export function innermost(type: string): string {
  return type.replace(/[[\]{}]+$/, '');
}

/** The value inside the lists and maps that its type has. */
function wrapped(value: unknown, type: string): unknown {
  if (type === innermost(type)) return value;
  const inner = wrapped(value, type.slice(0, -2));
  return type.endsWith('[]') ? [inner] : { x: inner };
}

export function zeroOf(type: string): unknown {
  return type.endsWith('[]') ? [] : type.endsWith('{}') ? {} : ZEROS[type];
}

function mapFields(fields: Record<string, string>, valueOf: (type: string) => unknown): JsonObject {
  return Object.fromEntries(Object.entries(fields).map(([field, type]) => [field, valueOf(type)]));
}

function filledIn(fields: Record<string, string>): JsonObject {
  return mapFields(fields, (type) => wrapped(OTHERS[innermost(type)] ?? {}, type));
}

/** One place for each field that holds a type, and for each kind. */
function placesOfTypes({ kinds, types }: ApiDescription): Map<string, Place[]> {
  const places = new Map<string, Place[]>();
  const queue: [string, Place][] = kinds.map((kind) => [kind.type, { kind, steps: [] }]);
  for (const [parent, place] of queue) {
    const known = places.get(parent);
    places.set(parent, [...(known ?? []), place]);
    if (known) continue;
    for (const [field, type] of Object.entries(types.get(parent)?.fields ?? {})) {
      // The API server rewrites an object's own metadata, so that type is probed where a template has it.
      if (!types.has(innermost(type)) || (field === 'metadata' && place.steps.length === 0)) continue;
      queue.push([innermost(type), { ...place, steps: [...place.steps, { parent, field, type }] }]);
    }
  }
  return places;
}

/** What a mutating webhook receives of a value. `isCrowded` also sets the plain fields of the objects around it. */
async function probe(
  recorder: Recorder,
  types: DescribedTypes,
  { kind, steps }: Place,
  value: JsonObject,
  isCrowded: boolean,
): Promise<JsonObject | undefined> {
  const object = steps.reduceRight<JsonObject>((inner, { parent, field, type }) => {
    const around = isCrowded && mapFields(types.get(parent)?.fields ?? {}, (one) => OTHERS[one]);
    return { ...around, [field]: wrapped(inner, type) };
  }, value);
  const { mutating, message } = await recorder.create(kind, object, true);
  if (!mutating) throw new Error(`a probe of ${kind.kind} reached no webhook: ${message ?? ''}`);
  const path = steps.flatMap(({ field, type }) => [
    field,
    ...(type.match(/\[\]|\{\}/g) ?? []).reverse().map((collection) => (collection === '[]' ? 0 : 'x')),
  ]);
  const received = valueAt(mutating, path);
  return isObject(received) ? received : undefined;
}

/** The function tells how the API server encodes a type, and which defaults it gives wherever the type occurs. */
export function typeProber(recorder: Recorder, description: ApiDescription): (name: string) => Promise<TypeRow> {
  const { types } = description;
  const placesOf = placesOfTypes(description);
  return async (name) => {
    const { fields = {}, schema } = types.get(name) ?? {};
    const places = placesOf.get(name) ?? [];
    const [first] = places;
    if (!first) throw new Error(`${name} occurs in no kind`);
    const crowded = async (value: JsonObject): Promise<JsonObject> =>
      (await probe(recorder, types, first, value, true)) ?? {};
    const ofKind = schema?.['x-kubernetes-group-version-kind'] ? ['apiVersion', 'kind'] : [];
    const own = Object.entries(fields).filter(([field]) => !ofKind.includes(field));

    const empties: (JsonObject | undefined)[] = [];
    for (const place of places) empties.push(await probe(recorder, types, place, {}, false));
    const absent: JsonObject = {};
    for (const [field, type] of own) {
      // What an object holds is for its own type to say.
      const valueIn = (received: JsonObject): unknown =>
        types.has(type) && isObject(received[field]) ? {} : received[field];
      const values = empties.filter((received) => received !== undefined).map(valueIn);
      // A default time is that of the request.
      if (values[0] === undefined || (type === 'time' && values[0] !== null)) continue;
      // A default that changes with its place or with other fields is left to the table in api-defaults.ts.
      values.push(valueIn(await crowded({ ...filledIn(fields), [field]: undefined })));
      if (values.every((value) => isEqual(value, values[0]))) absent[field] = values[0];
    }

    const zeros = await crowded(mapFields(fields, zeroOf));
    const keepsZero = own
      .filter(([field, type]) => zeroOf(type) !== undefined && isEqual(zeros[field], zeroOf(type)))
      .filter(([field]) => !isEqual(absent[field], zeros[field]))
      .map(([field]) => field);
    const quantities = own.filter(([, type]) => type === 'quantity{}').map(([field]) => field);
    const full = quantities.length > 0 ? await crowded(filledIn(fields)) : {};
    const rounds = quantities.filter((field) => getField(full[field], 'x') === '1m');
    return {
      fields,
      ...(Object.keys(absent).length > 0 && { absent }),
      ...(keepsZero.length > 0 && { keepsZero }),
      ...(rounds.length > 0 && { rounds }),
    };
  };
}

/** What the API server does to every object of a kind between the mutating webhooks and the validating ones. */
export async function probeKind(recorder: Recorder, types: DescribedTypes, kind: DescribedKind): Promise<KindRow> {
  const smallest = smallestOf(kind);
  const { validating, message } = await recorder.create(kind, smallest);
  if (!validating) throw new Error(`the smallest ${kind.kind} is not valid: ${message ?? ''}`);
  const fieldsOf = (type = ''): Record<string, string> => types.get(innermost(type))?.fields ?? {};
  const status = mapFields(fieldsOf(fieldsOf(kind.type).status), (type) =>
    wrapped(OTHERS[innermost(type)] ?? filledIn(fieldsOf(type)), type),
  );
  const withStatus = await recorder.create(kind, { ...smallest, status });
  const [sent, kept] = [withStatus.mutating?.status, withStatus.validating?.status];
  const isSet = (field: string): boolean => !isEqual(getField(sent, field), getField(validating.status, field));
  const isKept = (field: string): boolean => isEqual(getField(sent, field), getField(kept, field));
  const resetsStatus = kept !== undefined && !Object.keys(status).filter(isSet).some(isKept);
  return {
    type: kind.type,
    ...(getField(validating.metadata, 'generation') === 1 && { hasGeneration: true }),
    ...(resetsStatus && { resetsStatus }),
  };
}
