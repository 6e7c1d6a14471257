import fc from 'fast-check';
import { askApiServer } from './api-server.fixture.ts';
import { comparable, evaluate, readTable } from './expressions.fixture.ts';
import { randomExpression } from './random-expression.fixture.ts';

test('the table gives what the API server does', async () => {
  const rows = readTable();
  const outcomes = await askApiServer(rows);
  expect(
    rows.map(({ expression, kubernetes }, index) => [expression, comparable(outcomes[index]!, kubernetes)]),
  ).toEqual(rows.map(({ expression, kubernetes }) => [expression, kubernetes]));
}, 300_000);

test('a random expression that the API server accepts has the same value here, or fails as it does there', async () => {
  const expressions = fc.sample(randomExpression, { seed: 1, numRuns: 500 });
  const outcomes = await askApiServer(expressions.map((expression) => ({ section: 'Random', expression })));
  const accepted = expressions
    .map((expression, index) => [expression, comparable(outcomes[index]!, 'error')] as const)
    .filter(([, outcome]) => outcome !== 'refused');
  expect(accepted.length).toBeGreaterThan(400);
  expect(accepted.map(([expression]) => [expression, comparable(evaluate(expression), 'error')])).toEqual(accepted);
}, 300_000);
