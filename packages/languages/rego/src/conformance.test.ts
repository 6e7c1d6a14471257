import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parseJson, toJson } from '@kube-usher/admission-types';
import { CompileError, compileRego, EvaluationError } from './index.ts';
import { outsideFolder } from './outside.fixture.ts';

const folder = outsideFolder('OPA_CONFORMANCE', 'a checkout of open-policy-agent/swift-opa');
const CASES = 'ComplianceSuite/Tests/RegoComplianceTests/TestData/v1/**/*.json';

/** The builtins that the README lists as refused. `test.sleep` exists only in OPA's own tests. */
const REFUSED =
  /^(?:undefined function|"with" cannot replace) (?:crypto\.(?:x509|parse_private_keys)|graphql|http\.send|io\.jwt\.(?:decode_verify|encode_sign)|json\.(?:match|verify)_schema|net\.lookup_ip_addr|opa\.runtime|providers|rand\.intn|regex\.globs_match|rego\.|strings\.render_template|test\.sleep|uuid\.rfc4122)/;

/** The cases that do not hold, each with the reason. */
const EXCEPTIONS = {
  'strings/sprintf: float too big': 'A number does not keep its spelling, so 2e308 prints with all its digits.',
  'reachable_paths/cycle_1022_3': 'The case expects a path to be cut short where it meets another. opa 1.17 does not.',
  'withkeyword/builtin-builtin: arity 0': 'Its replacement is opa.runtime, which is refused.',
};

/** The cases were written out with doubles, and some list a set in another order than ours. */
function comparable(value, isSorted) {
  if (typeof value === 'bigint') return Number(value);
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, comparable(item, isSorted)]);
  if (!Array.isArray(value)) return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
  const items = entries.map(([, item]) => item);
  return isSorted ? items.sort((a, b) => (toJson(a) < toJson(b) ? -1 : 1)) : items;
}

/** A query becomes a comprehension over its variables. */
function run({ modules = [], query, input, input_term: inputTerm, data, want_result: wanted }) {
  if (query === 'data = x') return [{ x: compileRego(modules, { version: 'v1' }).evaluate('data', { input, data }) }];
  const names = Object.keys(wanted?.[0] ?? {}).filter((name) => !/^(?:__|\$)/.test(name));
  const rules = [
    `results := [{${names.map((name) => `"${name}": ${name}`).join(', ')}} | ${query}]`,
    `answer := found if found := results ${inputTerm === undefined ? '' : `with input as ${inputTerm}`}`,
  ];
  const program = compileRego([...modules, `package conformance\n${rules.join('\n')}`], { version: 'v1' });
  return program.evaluate('data.conformance.answer', { input, data });
}

function outcomeOf(testCase) {
  const { want_result: wanted, want_error: message, want_error_code: code, sort_bindings: isSorted } = testCase;
  try {
    const found = run(testCase);
    // Without strict mode, a builtin that fails is undefined. The case does not say what its query then gives.
    if (testCase.strict_error && !wanted) return 'strict';
    const same =
      wanted &&
      isDeepStrictEqual(
        ...[found, wanted].map((list) =>
          comparable(
            list.map((one) => toJson(comparable(one, isSorted))),
            true,
          ),
        ),
      );
    return same ? 'passed' : `gave ${toJson(found)}, not ${toJson(wanted ?? message ?? code)}`;
  } catch (error) {
    if (error instanceof CompileError && REFUSED.test(error.reason)) return 'refused';
    const isExpected =
      error instanceof EvaluationError && (code || message) && (message ?? error.reason).includes(error.reason);
    return isExpected ? 'passed' : `threw ${error.message}`;
  }
}

(folder ? test : test.skip)("OPA's conformance cases hold", () => {
  const cases = globSync(join(folder, CASES)).flatMap((file) => parseJson(readFileSync(file, 'utf8')).cases);
  const outcomes = cases.map((testCase) => [testCase.note, outcomeOf(testCase)]);
  const count = (wanted) => outcomes.filter(([, outcome]) => outcome === wanted).length;
  const failures = outcomes.filter(([, outcome]) => !['passed', 'refused', 'strict'].includes(outcome));
  process.stderr.write(
    `Of ${cases.length} cases ${count('passed')} pass, ${count('strict')} need strict mode, ` +
      `${count('refused')} use a refused builtin and ${failures.length} differ.\n`,
  );
  expect(failures.filter(([note]) => !(note in EXCEPTIONS)).map((failure) => failure.join(': ').slice(0, 400))).toEqual(
    [],
  );
  expect(failures.map(([note]) => note).sort()).toEqual(Object.keys(EXCEPTIONS).sort());
  expect(count('passed')).toBeGreaterThan(1500);
});
