import { parseLimitedJson } from './parse-json.ts';
import { MalformedReviewError } from './review-errors.ts';
import type { AdmissionRequest } from './review.ts';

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
  const review = parseLimitedJson(text);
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
