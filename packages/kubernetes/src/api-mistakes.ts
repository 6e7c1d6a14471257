// What the API server refuses, or drops, as it decodes an object.
import { isObject } from '@kube-usher/admission-types';
import { isBase64, isTime } from './api-decoding.ts';
import type { ApiType } from './api-types.ts';
import { conform, FieldTypeError, type UnknownField } from './field-types.ts';
import { unpadded } from './quantity-format.ts';

export interface WrongValue {
  readonly path: UnknownField['path'];
  /** It never quotes the value. */
  readonly message: string;
  /** Whether a list or an object stands in the wrong place, or is missing from its own. */
  readonly isOfShape: boolean;
}

export interface Mistakes {
  readonly wrongValues: WrongValue[];
  readonly unknownFields: UnknownField[];
  /** The paths of the fields whose feature is off by default. */
  readonly disabledFields: UnknownField['path'][];
}

export function mistakesIn(root: unknown, rootType: ApiType): Mistakes {
  const found: Mistakes = { wrongValues: [], unknownFields: [], disabledFields: [] };
  const path: (string | number)[] = [];
  function visit(value: unknown, type: ApiType): void {
    const { scalar, items, fields, values } = type;
    if (value == null || scalar === typeof value || !(scalar ?? items ?? fields)) return;
    if (items && Array.isArray(value)) {
      value.forEach((entry, index) => visitAt(index, entry, items.type));
    } else if (fields && isObject(value)) {
      for (const key in value) {
        const member = fields[key] ?? values;
        if (member?.isDisabled && value[key] != null) found.disabledFields.push([...path, key]);
        if (member) visitAt(key, value[key], member.type);
        else found.unknownFields.push({ path: [...path, key], known: Object.keys(fields) });
      }
    } else if (!(items && fields)) {
      const message = whyNot(value, scalar ?? (items ? 'any[]' : 'any{}'));
      if (message)
        found.wrongValues.push({ path: [...path], message, isOfShape: !scalar || typeof value === 'object' });
    }
  }
  function visitAt(step: string | number, value: unknown, type: ApiType): void {
    path.push(step);
    visit(value, type);
    path.pop();
  }
  visit(root, rootType);
  return found;
}

function whyNot(value: unknown, type: string): string | undefined {
  const isText = typeof value === 'string';
  switch (type) {
    case 'number':
      return typeof value === 'bigint' ? undefined : 'must be a number';
    case 'bytes':
      return isText && isBase64(value) ? undefined : 'must be a string in base64';
    case 'time':
      return isText && isTime(value) ? undefined : 'must be a time such as 2025-01-31T12:00:00Z';
    case 'micro-time':
      return isText && isTime(value) && /\.\d{6}\D/.test(value)
        ? undefined
        : 'must be a time such as 2025-01-31T12:00:00.000000Z';
  }
  try {
    conform(type === 'quantity' ? unpadded(value) : value, type);
    return type === 'string' ? 'must be a string; put it in quotes' : undefined;
  } catch (error) {
    if (error instanceof FieldTypeError) return error.message;
    throw error;
  }
}
