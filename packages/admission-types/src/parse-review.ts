import type { AdmissionRequest } from './review.ts';

/** Deeper than any real object, and shallow enough that code can recurse over what passes. */
export const MAX_NESTING = 500;

/** The text is not an AdmissionReview. The message gives the cause and quotes nothing from the text. */
export class MalformedReviewError extends Error {
  override readonly name = 'MalformedReviewError';
}

type Fields = Readonly<Record<string, unknown>>;

/** Which of the request's objects each operation must carry. */
const OBJECTS: ReadonlyMap<unknown, readonly string[]> = new Map([
  ['CREATE', ['object']],
  ['UPDATE', ['object', 'oldObject']],
  ['DELETE', ['oldObject']],
  ['CONNECT', ['object']],
]);

/** Parses an AdmissionReview and checks its envelope. An integer that a `number` would round becomes a `bigint`. */
export function parseReview(text: string): AdmissionRequest {
  const review = parseJson(text);
  if (!isFields(review)) throw new MalformedReviewError('the body must be a JSON object');
  if (review.apiVersion !== 'admission.k8s.io/v1') throw mustBe('apiVersion', 'admission.k8s.io/v1');
  if (review.kind !== 'AdmissionReview') throw mustBe('kind', 'AdmissionReview');

  const { request } = review;
  if (!isFields(request)) throw mustBe('request', 'an object');
  if (typeof request.uid !== 'string' || request.uid === '') throw mustBe('request.uid', 'a string that is not empty');
  if (!names(request.kind, 'kind')) throw mustBe('request.kind', 'an object with group, version and kind');
  if (!names(request.resource, 'resource')) {
    throw mustBe('request.resource', 'an object with group, version and resource');
  }
  if (!isOptionalString(request.name)) throw mustBe('request.name', 'a string');
  if (!isOptionalString(request.namespace)) throw mustBe('request.namespace', 'a string');
  if (!isOptionalString(request.subResource)) throw mustBe('request.subResource', 'a string');

  const objects = OBJECTS.get(request.operation);
  if (!objects) throw mustBe('request.operation', 'CREATE, UPDATE, DELETE or CONNECT');
  for (const field of objects) {
    if (!isFields(request[field])) throw mustBe(`request.${field}`, `an object on ${String(request.operation)}`);
  }
  return request as unknown as AdmissionRequest;
}

/** `JSON.parse` that keeps the digits of large integers and refuses deep nesting. Throws `MalformedReviewError`. */
export function parseJson(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the text, which may be a Secret.
    const position = /at position \d+/.exec((error as Error).message)?.[0];
    throw new MalformedReviewError(`the body is not valid JSON${position ? ` ${position}` : ''}`);
  }
  return hasRoundedInteger(value, 0) ? JSON.parse(text, keepDigits) : value;
}

/** Also refuses deep nesting, so that one walk serves for both. */
function hasRoundedInteger(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) {
    return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  }
  if (depth >= MAX_NESTING) throw new MalformedReviewError(`the review is nested more than ${MAX_NESTING} levels deep`);
  let found = false;
  if (Array.isArray(value)) {
    for (const item of value) if (typeof item !== 'string' && hasRoundedInteger(item, depth + 1)) found = true;
  } else {
    for (const key in value) {
      const item = (value as Fields)[key];
      if (typeof item !== 'string' && hasRoundedInteger(item, depth + 1)) found = true;
    }
  }
  return found;
}

function keepDigits(_key: string, value: unknown, context?: { readonly source?: string }): unknown {
  const digits = context?.source ?? '';
  return typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d{1,19}$/.test(digits)
    ? BigInt(digits)
    : value;
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function isOptionalString(value: unknown): boolean {
  return value === undefined || typeof value === 'string';
}

function names(value: unknown, field: 'kind' | 'resource'): boolean {
  return (
    isFields(value) &&
    typeof value.group === 'string' &&
    typeof value.version === 'string' &&
    typeof value[field] === 'string'
  );
}

function mustBe(field: string, expected: string): MalformedReviewError {
  return new MalformedReviewError(`${field} must be ${expected}`);
}
