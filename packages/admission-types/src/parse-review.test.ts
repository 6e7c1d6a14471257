import fc from 'fast-check';
import { readFileSync } from 'node:fs';
import { MalformedReviewError, MAX_NESTING, parseReview, toJson } from './index.ts';

const text = readFileSync('examples/reference/review.json', 'utf8');
const review = JSON.parse(text);
const withRequest = (fields) => JSON.stringify({ ...review, request: { ...review.request, ...fields } });
const withSpec = (json) => withRequest({ object: { spec: 'HERE' } }).replace('"HERE"', json);

test("reads a real API server's review", () => {
  expect(parseReview(text)).toEqual(review.request);
});

test.each([
  ['', 'the body is not valid JSON'],
  ['{"password": hunter2}', /^the body is not valid JSON( at position \d+)?$/],
  ['[]', 'the body must be a JSON object'],
  [JSON.stringify({ ...review, apiVersion: 'admission.k8s.io/v1beta1' }), 'apiVersion must be admission.k8s.io/v1'],
  [JSON.stringify({ ...review, kind: 'Pod' }), 'kind must be AdmissionReview'],
  [JSON.stringify({ ...review, request: null }), 'request must be an object'],
  [withRequest({ uid: 7 }), 'request.uid must be a string that is not empty'],
  [
    withRequest({ resource: { resource: 'pods' } }),
    'request.resource must be an object with group, version and resource',
  ],
  [withRequest({ namespace: {} }), 'request.namespace must be a string'],
  [withRequest({ operation: 'PATCH' }), 'request.operation must be CREATE, UPDATE, DELETE or CONNECT'],
  [withRequest({ object: null }), 'request.object must be an object on CREATE'],
  [withRequest({ operation: 'UPDATE' }), 'request.oldObject must be an object on UPDATE'],
])('names what is wrong (%#)', (body, message) => {
  expect(() => parseReview(body)).toThrow(message);
});

test('an integer that a number would round keeps its digits', () => {
  const spec = '[9007199254740993,-9223372036854775808,9007199254740991,1e+30,0.5]';
  const { object } = parseReview(withSpec(spec));
  expect(object.spec).toEqual([9007199254740993n, -9223372036854775808n, 9007199254740991, 1e30, 0.5]);
  expect(toJson(object.spec)).toBe(spec);
});

test('nesting is taken up to the limit and refused past it', () => {
  const nested = (depth) => withSpec('['.repeat(depth - 3) + ']'.repeat(depth - 3));
  expect(parseReview(nested(MAX_NESTING)).uid).toBe(review.request.uid);
  expect(() => parseReview(nested(MAX_NESTING + 1))).toThrow('nested more than 500 levels deep');
  expect(() => parseReview(nested(1_000_000))).toThrow('nested more than 500 levels deep');
});

test('keys that name prototypes are plain data', () => {
  const { object } = parseReview(withSpec('{"__proto__":{"a":1},"constructor":{"prototype":2}}'));
  expect(Object.keys(object.spec)).toEqual(['__proto__', 'constructor']);
});

test('any request is either read or refused as malformed', () => {
  fc.assert(
    fc.property(fc.constantFrom(...Object.keys(review.request)), fc.jsonValue(), (field, value) => {
      try {
        expect(typeof parseReview(withRequest({ [field]: value })).resource.group).toBe('string');
      } catch (error) {
        expect(error).toBeInstanceOf(MalformedReviewError);
      }
    }),
    { seed: 2, numRuns: 300 },
  );
});
