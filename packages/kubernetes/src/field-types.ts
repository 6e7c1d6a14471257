import { getField, isObject, setField, type JsonObject } from '@kube-usher/admission-types';
import { POD_FIELDS } from './pod-fields.generated.ts';
import { isQuantity } from './quantity.ts';

/**
 * `string`, `integer` (32 bits), `int64`, `boolean`, `quantity`, `int-or-string`, `any`, or the name of one of a Pod's
 * types such as `Container`. `[]` after it makes a list, and `{}` a map. A table of fields serves as well as a name.
 */
export type FieldType = string | Fields;

export interface Fields {
  readonly [name: string]: FieldType;
}

/** A value does not fit its field. The message never quotes the value. */
export class FieldTypeError extends Error {
  override readonly name = 'FieldTypeError';
  readonly path: (string | number)[] = [];
}

const EXPECTED: Readonly<Record<string, string>> = {
  string: 'a string',
  integer: 'an integer',
  int64: 'an integer',
  boolean: 'true or false',
  quantity: 'a quantity such as 100m or 64Mi',
  'int-or-string': 'an integer or a string',
};

/** The fields of an object type. Undefined for a scalar, a list or a map. */
export function fieldsOf(type: FieldType): Fields | undefined {
  return typeof type === 'string' ? (getField(POD_FIELDS, type) as Fields | undefined) : type;
}

/** The type of what a list holds (`[]`) or a map holds (`{}`). Undefined for any other type. */
export function elementType(type: FieldType, collection: '[]' | '{}'): string | undefined {
  return typeof type === 'string' && type.endsWith(collection) ? type.slice(0, -2) : undefined;
}

/** The type of a field or map entry. A field that we do not know, from a newer Kubernetes perhaps, is `any`. */
export function memberType(type: FieldType, key: string): FieldType {
  return elementType(type, '{}') ?? (getField(fieldsOf(type), key) as FieldType | undefined) ?? 'any';
}

/**
 * The value as the API server can decode it for this type: a number or boolean becomes a string where one is needed.
 * Anything else that does not fit throws `FieldTypeError`, since a patch that does not decode fails the request
 * whatever the failure policy.
 */
export function conform(value: unknown, type: FieldType): unknown {
  if (value == null || type === 'any') return value;
  const isNumber = typeof value === 'number' || typeof value === 'bigint';
  const isInteger = typeof value === 'bigint' || Number.isInteger(value);
  switch (type) {
    case 'string':
      if (typeof value === 'string') return value;
      if (isNumber || typeof value === 'boolean') return String(value);
      break;
    case 'quantity':
      if (isQuantity(value)) return isNumber ? String(value) : value;
      if (typeof value === 'string') throw new FieldTypeError(`must be ${EXPECTED.quantity}`);
      break;
    case 'integer':
    case 'int64':
    case 'int-or-string': {
      if (type === 'int-or-string' && typeof value === 'string') return value;
      if (!isInteger) break;
      const bits = type === 'int64' ? 64 : 32;
      if (BigInt.asIntN(bits, BigInt(value as number)) === BigInt(value as number)) return value;
      throw new FieldTypeError(`must fit in ${bits} bits`);
    }
    case 'boolean':
      if (typeof value === 'boolean') return value;
      break;
    default:
      return conformCollection(value, type);
  }
  throw new FieldTypeError(`must be ${EXPECTED[type] ?? type}, and is ${describe(value)}`);
}

function conformCollection(value: unknown, type: FieldType): unknown {
  const item = elementType(type, '[]');
  if (item !== undefined) {
    if (!Array.isArray(value)) throw new FieldTypeError(`must be a list, and is ${describe(value)}`);
    return value.map((entry, index) => conformAt(index, entry, item));
  }
  if (!isObject(value)) throw new FieldTypeError(`must be an object, and is ${describe(value)}`);
  const result: JsonObject = {};
  for (const key in value) setField(result, key, conformAt(key, value[key], memberType(type, key)));
  return result;
}

function conformAt(step: string | number, value: unknown, type: FieldType): unknown {
  try {
    return conform(value, type);
  } catch (error) {
    if (error instanceof FieldTypeError) error.path.unshift(step);
    throw error;
  }
}

function describe(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  return typeof value === 'object' ? 'an object' : `a ${typeof value === 'bigint' ? 'number' : typeof value}`;
}

export interface UnknownField {
  readonly path: readonly (string | number)[];
  /** The fields that could stand there. */
  readonly known: readonly string[];
}

/** The fields that this Kubernetes version does not have, and that its API server would drop without a word. */
export function unknownFields(value: unknown, type: FieldType, path: UnknownField['path'] = []): UnknownField[] {
  const item = elementType(type, '[]');
  if (Array.isArray(value)) return value.flatMap((entry, at) => unknownFields(entry, item ?? 'any', [...path, at]));
  const fields = fieldsOf(type);
  if (!fields || !isObject(value)) return [];
  return Object.entries(value).flatMap(([key, field]) =>
    Object.hasOwn(fields, key)
      ? unknownFields(field, memberType(type, key), [...path, key])
      : [{ path: [...path, key], known: Object.keys(fields) }],
  );
}
