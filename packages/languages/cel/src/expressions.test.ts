import { comparable, evaluate, readTable } from './expressions.fixture.ts';

test.each(readTable())('$section: $expression', ({ expression, ours }) => {
  expect(comparable(evaluate(expression), ours)).toBe(ours);
});
