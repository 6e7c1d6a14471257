import * as z from 'zod';
import { configurationFrom, kindSchema, matchSchema, readKind } from './index.ts';

const kind = kindSchema(
  'Policy',
  z.strictObject({
    action: z.enum(['Deny', 'Warn']).default('Deny'),
    note: z.string().optional(),
    match: matchSchema.optional(),
  }),
);
const policy = (name, spec = '  action: Deny') =>
  `apiVersion: kube-usher.dev/v1\nkind: Policy\nmetadata: {name: ${name}}\nspec:\n${spec}\n`;
const read = (text) => readKind(configurationFrom({ 'f.yaml': text }), kind);

test('reads one kind in order of name, through Lists, and ignores other groups', () => {
  const list = JSON.stringify({
    apiVersion: 'v1',
    kind: 'List',
    items: [{ apiVersion: 'kube-usher.dev/v1', kind: 'Policy', metadata: { name: 'a' }, spec: {} }],
  });
  const others =
    'apiVersion: networking.istio.io/v1\nkind: Sidecar\n---\napiVersion: kube-usher.dev/v1\nkind: Defaults\nnot: read\n';
  expect(read([policy('b', '  note:'), list, others].join('\n---\n')).map(({ id, spec }) => [id, spec])).toEqual([
    ['Policy/a', { action: 'Deny' }],
    ['Policy/b', { action: 'Deny' }],
  ]);
});

test.each([
  [policy('a', '  acton: Deny'), 'f.yaml:5: Policy/a: spec.acton: unknown field; did you mean "action"?'],
  [
    policy('a', '  xxxxxxxxxx: 1'),
    'f.yaml:5: Policy/a: spec.xxxxxxxxxx: unknown field; the nearest is "action", and the others are note, match',
  ],
  [policy('a', '  action: deny'), 'f.yaml:5: Policy/a: spec.action: cannot be "deny"; did you mean "Deny"?'],
  [policy('a', '  note: yes'), 'f.yaml:5: Policy/a: spec.note: must be a string; put it in quotes'],
  [
    policy(
      'a',
      '  match:\n    rules:\n    - operations: [CREATE]\n      apiGroups: [""]\n      apiVersions: [v1]\n      resources: [Pod]',
    ),
    'f.yaml:10: Policy/a: spec.match.rules[0].resources[0]: must be a lower-case plural such as pods, or "*"',
  ],
  [
    policy('a', '  match:\n    objectSelector:\n      matchExpressions: [{key: a, operator: In}]'),
    'f.yaml:7: Policy/a: spec.match.objectSelector.matchExpressions[0]: In and NotIn need values, and Exists and DoesNotExist take none',
  ],
  [policy('a', ''), 'f.yaml:4: Policy/a: spec: is required'],
  [`${policy('a')}---\n${policy('a')}`, 'f.yaml:9: Policy/a: metadata.name: is also defined at f.yaml:1'],
  ['spec: {}', 'f.yaml:1: a document needs apiVersion and kind. If this is a template, end its name in .hbs'],
])('a mistake gives file, line and remedy (%#)', (text, message) => {
  expect(() => read(text)).toThrow(expect.objectContaining({ message }));
});

test('every problem is reported at once', () => {
  expect(() => read(`${policy('a', '  x: 1\n  note: 1')}---\n${policy('b', '  z: 1')}`)).toThrow(
    /^f.yaml:5: .*\nf.yaml:6: .*\nf.yaml:12: .*$/,
  );
});

test("a policy library's kustomization and test cases are passed over, but not a list of documents", () => {
  const files = { 'rules/kustomization.yaml': 'resources: [a.yaml]', 'rules/tests.json': '[{"name": "a"}]' };
  expect(configurationFrom(files).documents).toEqual([]);
  expect(() => configurationFrom({ 'all.json': '[{"kind": "Policy"}]' })).toThrow('needs apiVersion and kind');
});
