import { CASES, DATA, INPUT } from './cases.fixture.ts';
import { CompileError, compileRego, EvaluationError } from './index.ts';
import { seeded } from './random-program.fixture.ts';

const compile = (rules, version = 'v1') => compileRego([`package t\n${rules}`], { version });
const lines = (length, line) => Array.from({ length }, (_, index) => line(index)).join('\n');
/** Functions of which each calls the one before it twice. */
const doubling = (first, count = 40) => `f0(x) := ${first}\n${lines(count, (n) => `f${n + 1}(x) := f${n}(f${n}(x))`)}`;
const shared = (name) => `${name}0 := [1]\n${lines(60, (n) => `${name}${n + 1} := [${name}${n}, ${name}${n}]`)}`;

describe('a runaway policy ends with an error', () => {
  test.each([
    ['nested loops', 'xs := numbers.range(1, 1000)\np if { xs[_] + xs[_] + xs[_] < 0 }'],
    ['calls', `${doubling('x')}\np := f40(1)`],
    ['a string that doubles', `${doubling('concat("", [x, x])')}\np := f40("a")`],
    ['an array that doubles', `${doubling('array.concat(x, x)')}\np := f40([1])`],
    ['a number that squares', `${doubling('x * x')}\np := f40(3)`],
    ['a fraction that squares', `${doubling('x * x')}\np := f40(0.3)`],
    ['a value that nests', `${doubling('[x]', 15)}\np := f15(1)`],
    ['a result that shares its parts', `${shared('a')}\np := a60`],
    ['comparing such values', `${shared('a')}\n${shared('b')}\np := a60 == b60`],
    ['printing such a value', `${shared('a')}\np := sprintf("%v", [a60])`],
    ['walking such a value', `${shared('a')}\np if walk(a60, [_, 2])`],
    ['a long range', 'p := numbers.range(1, 1e15)'],
    ['a large network', 'p := net.cidr_expand("fd00::/8")'],
    ['a long shift', 'p := bits.lsh(1, 1e12)'],
    ['wide padding', 'p := [sprintf("%999999d", [n]) | some n in numbers.range(1, 1000)]'],
    ['replacing everywhere', 's := sprintf("%99999d", [1])\np := replace(s, " ", s)'],
    [
      'the paths of a full graph',
      'ns := numbers.range(1, 30)\np := graph.reachable_paths({n: ns | some n in ns}, [1])',
    ],
    [
      'a search that nearly matches everywhere',
      's := sprintf("%500000d", [1])\np := contains(s, concat("x", [substring(s, 0, 9999), " "]))',
    ],
    ['a pattern that is copied', 'p := regex.is_valid(replace(sprintf("%2000d", [1]), " ", "a{1000}"))'],
    ['a long pattern', 'p := regex.match(sprintf("%30000d", [1]), "a")'],
  ])('%s', (_, rules) => {
    const program = compile(rules);
    expect(() => program.evaluate('data.t.p', { budget: 1_000_000 })).toThrow(
      expect.objectContaining({ name: 'EvaluationError', code: 'limit' }),
    );
  });

  test('by default', () => {
    expect(() => compile('p := numbers.range(1, 1e7)').evaluate('data.t.p')).toThrow(
      'module-1.rego:2:1: the policy used up its work budget of 10000000',
    );
  });

  test('which is what the checkpoint throws, and the program works afterwards', () => {
    const program = compile(`${doubling('x')}\np := f40(1)\nq := f3(1)`);
    const stop = new Error('time is up');
    let calls = 0;
    const checkpoint = () => {
      if (program.evaluate('data.t.q') === 1 && ++calls === 3) throw stop;
    };
    expect(() => program.evaluate('data.t.p', { checkpoint, budget: Infinity })).toThrow(stop);
    expect(program.evaluate('data.t.q')).toBe(1);
  });
});

describe('source past a limit is refused', () => {
  test.each([
    ['arrays', `p := ${'['.repeat(20_000)}`, 'nested more than 250'],
    ['comprehensions', `p := ${'[1 | '.repeat(20_000)}`, 'nested more than 250'],
    ['every', `p if ${'every x in y { '.repeat(5000)}`, 'nested more than 250'],
    ['templates', `p := ${'$"{'.repeat(20_000)}`, 'nested more than 250'],
    ['operators', `p := 1${' + 1'.repeat(20_000)}`, 'nested more than 250'],
    ['keys', `p := input${'.a'.repeat(20_000)}`, 'nested more than 250'],
    ['a body', `p if {\n${lines(1001, () => 'true')}\n}`, 'more than 1000 expressions'],
    ['a chain of rules', lines(201, (n) => `r${n} := ${n === 200 ? 1 : `r${n + 1}`}`), 'more than 200 levels'],
    ['an exponent', 'p := 1e999999999', 'limited to 1000'],
    ['digits', `p := ${'9'.repeat(1001)}`, 'limited to 1000'],
    ['a name', `${'p'.repeat(1025)} := 1`, 'longer than 1024'],
    ['a module', `p := "${'a'.repeat(2_000_000)}"`, 'longer than 2000000'],
    ['unions that look like comprehensions', `p := ${'[a | '.repeat(40)}1${', 1]'.repeat(40)}`, 'too ambiguous'],
  ])('%s', (_, rules, reason) => {
    expect(() => compile(rules)).toThrow(
      expect.objectContaining({ name: 'CompileError', reason: expect.stringContaining(reason) }),
    );
  });
});

test.each([
  ['nesting', `p := count(${'['.repeat(240)}input${']'.repeat(240)})`, 1],
  ['a body in reverse order', `p := x0 if {\n${lines(999, (n) => `x${n} = x${n + 1} + 1`)}\nx999 = 0\n}`, 999],
  ['a chain of rules', lines(200, (n) => `${n === 0 ? 'p' : `r${n}`} := ${n === 199 ? 1 : `r${n + 1}`}`), 1],
  ['a long list', `p := count({${lines(20_000, (n) => `"item-${n}",`)}})`, 20_000],
])('source just within the limits runs: %s', (_, rules, value) => {
  expect(compile(rules).evaluate('data.t.p', { input: 1 })).toBe(value);
});

test('damaged modules are refused or run, and never crash', () => {
  const random = seeded(1);
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const tokensOf = ({ rules }) => rules.match(/"[^"\n]*"|\w+|:=|[^]/g);
  const vocabulary = [...new Set(CASES.flatMap(tokensOf)), '\0', '\ud800', '\\', '$"', '`'];
  const counts = { refused: 0, ran: 0 };
  for (let round = 0; round < 4000; round++) {
    const original = pick(CASES);
    const tokens = tokensOf(original);
    const inserted = pick([[], [pick(vocabulary)], [pick(tokens)]]);
    const rules = tokens.toSpliced(Math.floor(random() * tokens.length), pick([0, 1, 1, 2]), ...inserted).join('');
    try {
      compile(rules, original.version).evaluate('data.t', { input: INPUT, data: DATA, budget: 100_000 });
      counts.ran++;
    } catch (error) {
      if (!(error instanceof CompileError || error instanceof EvaluationError))
        throw new Error(rules, { cause: error });
      counts.refused++;
    }
  }
  expect(Math.min(counts.ran, counts.refused)).toBeGreaterThan(500);
});
