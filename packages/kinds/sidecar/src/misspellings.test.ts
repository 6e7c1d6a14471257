import { admit, injectorOf, podOf, simple } from './injection.fixture.ts';

const warningsFor = (metadata) => admit(injectorOf(), podOf({}, metadata)).warnings ?? [];

test.each([
  [
    { annotations: { 'kube-usher.dev/sidecar': 'proxy' } },
    'kube-usher.dev/sidecar does nothing; did you mean "sidecars"?',
  ],
  [{ annotations: { 'porxy.kube-usher.dev/port': '1' } }, 'names no sidecar; did you mean "proxy"?'],
  [{ annotations: { 'kube-usher.dev/inject': 'no' } }, 'is "no", which does nothing; only "false"'],
  [{ labels: { 'kube-usher.dev/inject': 'disabled' } }, 'is "disabled", which does nothing'],
  [{ labels: { 'kube-usher.dev/injection': 'false' } }, 'did you mean kube-usher.dev/inject?'],
  [{ labels: { 'kube-usher.dev/sidecars': 'proxy' } }, 'reads sidecars and parameters from annotations'],
  [{ labels: { 'proxy.kube-usher.dev/port': '1' } }, 'reads sidecars and parameters from annotations'],
])('%j gets a warning', (metadata, text) => {
  expect(warningsFor(metadata)).toEqual([expect.stringContaining(text)]);
});

test("right keys, a retired sidecar's and the status get none", () => {
  const annotations = { 'kube-usher.dev/sidecars': 'proxy', 'vault.kube-usher.dev/role': 'a', 'example.com/a': 'b' };
  const first = admit(injectorOf(), podOf({}, { annotations, labels: { 'kube-usher.dev/inject': 'True' } }));
  expect([first.warnings, admit(injectorOf(), first.pod).warnings]).toEqual([undefined, undefined]);
});

test('a mount of a volume that is nowhere is laid to its sidecar', () => {
  const injector = injectorOf({ logs: { template: simple('logs', 'volumeMounts: [{ name: data, mountPath: /d }]') } });
  expect(admit(injector, podOf()).warnings).toEqual([
    'sidecar logs mounts the volume data, which neither the Pod nor a sidecar has; add it to spec.volumes of either',
  ]);
  expect(admit(injector, podOf({ volumes: [{ name: 'data', emptyDir: {} }] })).warnings).toBeUndefined();
});

test.each([
  [simple('My_Proxy'), 'spec.containers[0].name: must be at most 63 lower-case'],
  [simple('a', 'ports: [{ name: oauth2-proxy-http, containerPort: 80 }]'), 'ports[0].name: must be at most 15'],
  [simple('a', 'startupProbe: { httpGet: { port: "80" } }'), 'httpGet.port: must be a number without quotes'],
  [simple('a', '{{#if pod.spec.hostPID}}imagePullPolicy: always{{/if}}'), 'must be one of Always'],
  [simple('{{namespace.name}}'), 'write namespace.metadata.name'],
  ['containers: []', 'containers: unknown field; it belongs under spec'],
])('a template that no Pod could take does not load (%#)', (template, text) => {
  expect(() => injectorOf({ a: { template } })).toThrow(text);
});
