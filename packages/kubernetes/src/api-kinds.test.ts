// The tests in tools/generate hold decoding to a real API server. These cover what needs none.
import { DEFAULTS, DISABLED_FIELDS } from './api-defaults.ts';
import { isDroppedWhenZero, kindOf, loadKindOf, mistakesIn, withApiDefaults } from './index.ts';
import { TABLE as OTHERS } from './other-kinds.generated.ts';
import { POD_FIELDS } from './pod-fields.generated.ts';
import { TABLE as WORKLOADS } from './workload-kinds.generated.ts';

test('the hand-written tables name types and fields that Kubernetes has', () => {
  const types = { ...WORKLOADS.types, ...OTHERS.types };
  expect(Object.keys(types)).toEqual(expect.arrayContaining(Object.keys(DEFAULTS)));
  for (const [name, fields] of Object.entries(DISABLED_FIELDS)) {
    expect(Object.keys(types[name].fields ?? POD_FIELDS[name])).toEqual(expect.arrayContaining(fields));
  }
});

test('Pods, workloads and custom resources do not load the table of the other kinds', async () => {
  const service = { apiVersion: 'v1', kind: 'Service' };
  for (const [apiVersion, kind] of [
    ['v1', 'Pod'],
    ['batch/v1', 'CronJob'],
    ['example.com/v1', 'Widget'],
  ]) {
    await loadKindOf({ apiVersion, kind });
  }
  expect(() => kindOf(service)).toThrow('v1 Service was not loaded');
  await loadKindOf(service);
  expect(withApiDefaults(service, kindOf(service))).toMatchObject({ spec: { type: 'ClusterIP' } });
});

test('what comes from a cluster keeps the fields of a newer Kubernetes', () => {
  const pod = { apiVersion: 'v1', kind: 'Pod', spec: { newer: 1, hostnameOverride: 'a' } };
  const fieldsLeft = (dropped) =>
    Object.keys(pod.spec).filter((key) => key in withApiDefaults(pod, kindOf(pod), dropped).spec);
  expect(['none', 'unknown', 'disabled'].map(fieldsLeft)).toEqual([
    ['newer', 'hostnameOverride'],
    ['hostnameOverride'],
    [],
  ]);
  expect(mistakesIn(pod, kindOf(pod).type)).toMatchObject({
    unknownFields: [{ path: ['spec', 'newer'] }],
    disabledFields: [['spec', 'hostnameOverride']],
  });
});

test('a custom resource with no definition loses only its nulls', () => {
  const widget = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: {} };
  const given = { ...widget, spec: { a: null, b: [{ c: null, d: 0 }, 'e'], f: [], g: '' } };
  expect(withApiDefaults(given, kindOf(given), 'unknown')).toEqual({
    ...widget,
    spec: { b: [{ d: 0 }, 'e'], f: [], g: '' },
  });
  expect(mistakesIn(given, kindOf(given).type)).toEqual({ wrongValues: [], unknownFields: [], disabledFields: [] });
});

test('keys such as __proto__ are plain data', () => {
  const labels = JSON.parse('{"__proto__":"a","constructor":"b"}');
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { labels }, spec: labels };
  const { metadata, spec } = withApiDefaults(pod, kindOf(pod), 'unknown');
  expect(JSON.stringify(metadata.labels)).toBe(JSON.stringify(labels));
  expect(Object.keys(spec)).not.toContain('constructor');
});

test('a zero is dropped only where Go holds the field by value', () => {
  const dropped = ['hostNetwork', 'tty', 'readOnly', 'hostPort', 'initialDelaySeconds', 'periodSeconds'];
  const kept = ['runAsUser', 'privileged', 'allowPrivilegeEscalation', 'optional', 'defaultMode', 'containerPort'];
  expect([...dropped, ...kept].filter(isDroppedWhenZero)).toEqual(dropped);
});
