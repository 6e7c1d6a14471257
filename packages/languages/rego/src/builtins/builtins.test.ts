import { withBudget } from '../budget.ts';
import { EvaluationError } from '../errors.ts';
import { seeded } from '../random-program.fixture.ts';
import { divide } from '../values/arithmetic.ts';
import { objectOf, RegoSet } from '../values/collections.ts';
import { jsonText } from '../values/json.ts';
import { BUILTINS } from './index.ts';

const STRINGS = [
  '',
  'a',
  '%',
  '%[9]*.*v',
  '[',
  '{',
  '\\',
  '\ud800',
  '😀',
  '1e999',
  '10.0.0.0/8',
  '::',
  '/a/0',
  '2006',
  'UTC',
  '*a',
  '__proto__',
];
const NUMBERS = [0, -1, 2, 0.5, 1e300, -1e-300, 2n ** 63n, -(10n ** 400n), divide(1, 3)];
const SCALARS = [null, true, ...STRINGS, ...NUMBERS];

test.each([...BUILTINS.keys()])('%s gives a value, undefined or a limit for any arguments', (name) => {
  const random = seeded(name.length);
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const list = () => Array.from({ length: pick([0, 1, 2]) }, value);
  const makers = [...[SCALARS, STRINGS, STRINGS, NUMBERS].map((choices) => () => pick(choices)), list];
  makers.push(
    () => RegoSet.of(list()),
    () => objectOf(list().map((item) => [pick(SCALARS), item])),
  );
  const value = () => pick(makers)();
  const { arity, run } = BUILTINS.get(name);
  for (let round = 0; round < 300; round++) {
    const values = Array.from({ length: arity }, value);
    try {
      const text = withBudget(50_000, undefined, () => jsonText(run(...values) ?? null));
      JSON.parse(text);
    } catch (error) {
      if (!(error instanceof EvaluationError)) throw new Error(jsonText(values), { cause: error });
    }
  }
});
