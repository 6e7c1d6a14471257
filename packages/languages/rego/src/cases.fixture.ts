import { readFileSync } from 'node:fs';
import { parseJson } from '@kube-usher/admission-types';
import { CompileError, compileRego, EvaluationError } from './index.ts';

export const INPUT = {
  name: 'web',
  off: false,
  nothing: null,
  ports: [80, 443, 80],
  labels: { tier: 'front', app: 'shop', 10: 'ten', 9: 'nine' },
  containers: [
    { name: 'app', image: 'shop:1', ports: [80, 81] },
    { name: 'proxy', image: 'envoy', ports: [] },
  ],
  large: 9007199254740993n,
  half: 0.5,
};

export const DATA = { stored: { teams: { a: { size: 1 }, b: { size: 2 } }, list: [5, 6], 80: 'http' } };

const read = (file) => readFileSync(new URL(file, import.meta.url), 'utf8');

/** What follows `==>` is the JSON of the rule `p`, `undefined`, or `refused:` or `conflict:` and a part of the message. */
function expectation(written) {
  const [, error, reason] = /^(refused|conflict): (.*)$/.exec(written) ?? [];
  return error ? { error, reason } : { value: written === 'undefined' ? undefined : parseJson(written) };
}

const expressions = read('expressions.fixture.txt')
  .split('\n')
  .filter((line) => line !== '' && !line.startsWith('#'))
  .map((line) => line.split(' ==> '))
  .map(([name, result]) => ({ name, version: 'v1', rules: `p := ${name}`, expected: expectation(result) }));

/** A case is a comment that names it, its rules, and its result. A name that starts with `v0:` is for Rego v0. */
const modules = [...read('modules.fixture.txt').matchAll(/^# (.*)\n([^]*?)^==> (.*)$/gm)].map(
  ([, name, rules, result]) => ({
    name,
    version: name.startsWith('v0:') ? 'v0' : 'v1',
    rules,
    expected: expectation(result),
  }),
);

export const CASES = [...expressions, ...modules];

/** What this package makes of the rules of package `t`. */
export function outcomeOf({ rules, version }) {
  try {
    return {
      value: compileRego([`package t\n${rules}`], { version }).evaluate('data.t.p', { input: INPUT, data: DATA }),
    };
  } catch (error) {
    if (error instanceof CompileError) return { error: 'refused', reason: error.reason };
    if (error instanceof EvaluationError) return { error: error.code, reason: error.reason };
    throw error;
  }
}
