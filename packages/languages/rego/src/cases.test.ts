import { readFileSync } from 'node:fs';
import { BUILTINS } from './builtins/index.ts';
import { CASES, outcomeOf } from './cases.fixture.ts';

test.each(CASES)('$name', ({ expected, ...testCase }) => {
  const reason = expected.error && { reason: expect.stringContaining(expected.reason) };
  expect(outcomeOf(testCase)).toEqual({ ...expected, ...reason });
});

const OPERATORS = /^(?:internal\..*|equal|neq|[lg]te?|plus|minus|mul|div|rem|and|or)$/;
const NAMED = [...BUILTINS.keys()].filter((name) => !OPERATORS.test(name));

test('every builtin has a case', () => {
  expect(NAMED.filter((name) => !CASES.some(({ rules }) => rules.includes(`${name}(`)))).toEqual([]);
});

test('the README lists every builtin', () => {
  const readme = readFileSync(new URL('../README.md', import.meta.url), 'utf8');
  expect(NAMED.filter((name) => !readme.includes(`\`${name}\``))).toEqual([]);
});
