import { CASES, DATA, INPUT, outcomeOf } from './cases.fixture.ts';
import { startOpa } from './opa.fixture.ts';
import { randomProgram } from './random-program.fixture.ts';

const PROGRAMS = Number(process.env.REGO_RANDOM_PROGRAMS ?? 300);
const servers = {};

beforeAll(async () => {
  [servers.v0, servers.v1] = await Promise.all([startOpa('v0'), startOpa('v1')]);
});
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

const opaOutcomeOf = ({ rules, version }) => servers[version].outcomeOf([`package t\n${rules}`], 't/p', INPUT, DATA);
const withoutReason = ({ error, value }) => (error ? { error } : { value });

test.each(CASES)('opa agrees: $name', async (testCase) => {
  expect(withoutReason(await opaOutcomeOf(testCase))).toEqual(withoutReason(testCase.expected));
});

test('opa agrees on random programs', async () => {
  let [withResults, skipped] = [0, 0];
  for (let seed = 1; seed <= PROGRAMS; seed++) {
    const program = { rules: randomProgram(seed), version: 'v1' };
    const theirs = await opaOutcomeOf(program);
    const ours = outcomeOf(program);
    // These are the differences that the README lists: OPA refuses more, and it skips some rules that would conflict.
    const isKnown =
      ['rego_type_error', 'rego_unsafe_var_error'].includes(theirs.code) ||
      (ours.error === 'conflict' && !theirs.error);
    if (isKnown) {
      skipped++;
      continue;
    }
    expect({ ...program, ...withoutReason(ours) }).toEqual({ ...program, ...withoutReason(theirs) });
    if (theirs.value?.length > 0) withResults++;
  }
  expect(withResults).toBeGreaterThan(PROGRAMS / 2);
  expect(skipped).toBeLessThan(PROGRAMS / 50);
});
