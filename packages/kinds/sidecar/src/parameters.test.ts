import { admit, annotated, containerOf, injectorOf, simple } from './injection.fixture.ts';

const prefixed = (values) =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [`x.kube-usher.dev/${key}`, value]));
const injector = (p, args = '{{json params.p}}') =>
  injectorOf({ x: { parameters: { p }, template: simple('x', `args: [ ${args} ]`) } });
const review = (p, ofPod = {}, ofNamespace = {}) =>
  admit(injector(p), annotated(prefixed(ofPod)), { annotations: prefixed(ofNamespace) });
const valueOf = (...args) => JSON.parse(containerOf(review(...args).pod, 'x').args[0]);

test.each([
  [{ type: 'string' }, ' a\n"{{b}}" &c ', ' a\n"{{b}}" &c '],
  [{ type: 'integer', minimum: 1, maximum: 10 }, '010', 10],
  [{ type: 'boolean', default: true }, 'False', false],
  [{ type: 'quantity', maximum: 2 }, '2000m', '2000m'],
  [{ type: 'quantity', enum: ['1Gi'] }, '1024Mi', '1024Mi'],
  [{ type: 'list', default: ['z'] }, 'a, b,,', ['a', 'b']],
  [{ type: 'list', default: ['z'] }, '', []],
  [{ type: 'string', pattern: '^https://' }, 'https://a', 'https://a'],
])('%j reads %j', (p, text, value) => expect(valueOf(p, { p: text })).toEqual(value));

test.each([
  [{ type: 'integer' }, '1.5', 'is "1.5", and it must be an integer'],
  [{ type: 'integer' }, '9007199254740993', 'is "9007199254740993", and it must be an integer'],
  [{ type: 'integer', minimum: 1024 }, '80', 'is "80", and it must be at least 1024'],
  [{ type: 'boolean' }, 'maybe', 'is "maybe", and it must be true or false'],
  [{ type: 'quantity' }, 'lots', 'is "lots", and it must be a quantity such as 100m or 64Mi'],
  [{ type: 'quantity', maximum: '2' }, '2001m', 'is "2001m", and it must be at most 2'],
  [{ enum: ['a', 'b'] }, 'c\n', 'is "c\\n", and it must be one of a, b'],
  [{ pattern: '[a-z]+' }, 'abc; rm', 'is "abc; rm", and it must match [a-z]+'],
  [{ pattern: '^[a-z]+$' }, 'abc\n', 'is "abc\\n", and it must match ^[a-z]+$'],
  [{ pattern: '(a+)+b' }, 'a'.repeat(200_000), `is "${'a'.repeat(256)}…${'a'.repeat(256)}", and it must match (a+)+b`],
  [{ type: 'list', enum: ['a'] }, 'a,b', 'is "a,b", and each entry must be one of a'],
  [{ pattern: '^a|b$' }, 'a; rm', 'is "a; rm", and it must match ^a|b$'],
  [{ pattern: 'a', description: 'just a' }, 'b', 'is "b", and it must match a (just a)'],
  [{ type: 'list' }, 'a,'.repeat(1000), 'has more than 1000 entries'],
  [{ type: 'map' }, 'a', 'sets a map, so it needs a key: x.kube-usher.dev/p.<key>'],
  [{ setBy: 'namespace' }, 'a', 'is not allowed: only the namespace may set it. Remove it'],
  [{ setBy: 'configuration' }, 'a', "is not allowed: the injector's configuration fixes this value. Remove it"],
])('%j refuses a bad value (%#)', (p, text, cause) => {
  expect(review(p, { p: text })).toMatchObject({
    verdict: 'denied',
    reason: 'bad-parameter',
    message: `annotation x.kube-usher.dev/p on the Pod ${cause}`,
  });
});

test('the Pod beats its namespace, which beats the default', () => {
  const p = { default: 'default' };
  expect([valueOf(p), valueOf(p, {}, { p: 'namespace' }), valueOf(p, { p: 'pod' }, { p: 'namespace' })]).toEqual([
    'default',
    'namespace',
    'pod',
  ]);
  expect(valueOf({ setBy: 'namespace' }, {}, { p: 'namespace' })).toBe('namespace');
});

test('a list and a map take 1,000 entries, and no more', () => {
  const entries = (count) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`p.k${at}`, 'a']));
  expect(valueOf({ type: 'list' }, { p: `${'a,'.repeat(999)}a` })).toHaveLength(1000);
  expect(Object.keys(valueOf({ type: 'map' }, entries(1000)))).toHaveLength(1000);
  expect(review({ type: 'map' }, entries(1001)).message).toBe('sidecar x takes at most 1000 annotations');
});

test('a map merges entry by entry', () => {
  const p = { type: 'map', default: { a: 'default', b: 'default', c: 3 } };
  expect(valueOf(p, { 'p.a': 'pod', 'p.db.env': 'pod' }, { 'p.a': 'namespace', 'p.b': 'namespace' })).toEqual({
    a: 'pod',
    b: 'namespace',
    c: '3',
    'db.env': 'pod',
  });
});

test.each([
  [{ type: 'boolean' }, { p: 'false' }],
  [{ type: 'boolean', default: 'false' }, {}],
  [{ type: 'list' }, {}],
  [{ type: 'map' }, {}],
])('{{#if}} takes %j with %j as false', (p, values) => {
  const { pod } = admit(injector(p, '{{#if params.p}}set{{else}}unset{{/if}}'), annotated(prefixed(values)));
  expect(containerOf(pod, 'x').args).toEqual(['unset']);
});

test('a required parameter says how to set it', () => {
  expect(review({ type: 'map', required: true, description: 'secret paths' }).message).toBe(
    'sidecar x needs the annotation x.kube-usher.dev/p.<key> on the Pod or its namespace (secret paths)',
  );
});

test('a misspelt parameter gets a warning', () => {
  expect(review({ default: 'a' }, { pp: 'b' }).warnings).toEqual([
    'annotation x.kube-usher.dev/pp on the Pod names no parameter; did you mean "p"?',
  ]);
});

test.each([
  [{ type: 'integer', maximum: 5, default: 6 }, 'spec.parameters.p.default: must be at most 5'],
  [{ default: 1.1 }, 'spec.parameters.p.default: must be a string; put it in quotes'],
  [{ type: 'map', default: ['a'] }, 'spec.parameters.p.default: must be a map'],
  [{ type: 'list', default: ['a', false] }, 'spec.parameters.p.default: each entry must be a string; put it in quotes'],
  [{ enum: ['debug', false] }, 'spec.parameters.p.enum[1]: must be a string; put it in quotes'],
  [{ keyPattern: 'a' }, 'spec.parameters.p.keyPattern: is only for a map'],
  [{ type: 'map', keyPattern: 'a', default: { b: 'c' } }, 'spec.parameters.p.default: must have a key that matches a'],
  [{ minimum: 1 }, 'spec.parameters.p.minimum: is only for an integer or a quantity'],
  [{ pattern: '(' }, 'spec.parameters.p.pattern: '],
  [{ type: 'int' }, 'spec.parameters.p.type: cannot be "int"'],
])('%j is refused at load', (p, message) => expect(() => injector(p)).toThrow(message));
