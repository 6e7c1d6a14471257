/** A `spec` that is not indented as YAML demands, and what kubectl makes of it. */
export const LOOSE_TEXT = `spec:
  rules:
    - test: "a ||
      b ||

c"
      names: [one,
      two, {three:
  3}]
      note: 'it''s
    long'
      last: true
  text: |
    "not [quoted
  plain: it's
    "plain [too
  tabs:\t[a,\tb\tc]
  closed: { # it's a comment
    a: &anchor
  1
  }
`;
export const LOOSE_VALUE = {
  rules: [{ test: 'a || b ||\nc', names: ['one', 'two', { three: 3 }], note: "it's long", last: true }],
  text: '"not [quoted\n',
  plain: 'it\'s "plain [too',
  tabs: ['a', 'b\tc'],
  closed: { a: 1 },
};
