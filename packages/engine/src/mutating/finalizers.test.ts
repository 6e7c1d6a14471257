import { changesOnlyFinalizers } from './finalizers.ts';

const deleted = { deletionTimestamp: '2020-01-01T00:00:00Z', finalizers: ['example.com/a'], resourceVersion: '1' };
const objectOf = (kind, metadata, spec = {}) => ({ apiVersion: 'v1', kind, metadata, spec });

test.each([
  ['the finalizers go, with what the API server writes', 'Pod', deleted, { managedFields: [] }, {}, true],
  ['the object is not being deleted', 'Pod', { finalizers: ['example.com/a'] }, {}, {}, false],
  ['a label comes', 'Pod', deleted, { labels: { a: 'b' } }, {}, false],
  ['the spec changes', 'Pod', deleted, {}, { finalizers: [] }, false],
  ["a Namespace's spec changes", 'Namespace', deleted, {}, { finalizers: [] }, true],
])('when %s', (_, kind, before, after, spec, expected) => {
  const request = { operation: 'UPDATE', oldObject: objectOf(kind, before) };
  expect(changesOnlyFinalizers(request, objectOf(kind, after, spec))).toBe(expected);
});
