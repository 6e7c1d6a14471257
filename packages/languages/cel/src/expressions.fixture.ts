import type { AdmissionRequest } from '@kube-usher/admission-types';
import { readFileSync } from 'node:fs';
import { CompileError, createActivation, createEnvironment, EvaluationError, VALIDATIONS_BUDGET } from './index.ts';

export const widget = {
  apiVersion: 'example.com/v1',
  kind: 'Widget',
  metadata: { name: 'one', namespace: 'shop', labels: { 'app.kubernetes.io/name': 'web' } },
  spec: {
    replicas: 3,
    ratio: 0.5,
    big: 9007199254740993n,
    huge: 1e30,
    nothing: null,
    text: 'hello',
    numbers: [3, 1, 2],
    digits: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9],
    mixed: ['a', 1, 1.5, null],
    odd: { constructor: 'c', ['__proto__']: 'p', kind: 'optional', content: 1, if: true },
    containers: [{ name: 'web', memory: '64Mi', ports: [{ containerPort: 80 }] }, { name: 'proxy' }],
  },
};

export const namespace = {
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name: 'shop', labels: { tier: 'gold' } },
  spec: { finalizers: ['kubernetes'] },
  status: { phase: 'Active' },
};

const kind = { group: 'example.com', version: 'v1', kind: 'Widget' };
const resource = { group: 'example.com', version: 'v1', resource: 'widgets' };

export const request: AdmissionRequest = {
  uid: 'a-uid',
  operation: 'CREATE',
  kind,
  resource,
  requestKind: kind,
  requestResource: resource,
  name: 'one',
  namespace: 'shop',
  userInfo: { username: 'admin', uid: 'admin', groups: ['system:masters', 'system:authenticated'] },
  dryRun: true,
  options: { kind: 'CreateOptions' },
  object: { ...widget, metadata: { ...widget.metadata, creationTimestamp: '2025-01-01T00:00:00Z' } },
};

/** Shows the type and value of `variables.result` on one line. */
export const SHOW = "strings.quote('%s %s'.format([type(variables.result), dyn(variables.result)]))";

export function outcomeOf(message: string): string {
  const [, error] = /composited variable "result" fails to evaluate: (.*)/s.exec(message) ?? [];
  return error === undefined ? message.slice(1, -1).replace(/\\(["\\])/g, '$1') : `error: ${error}`;
}

export function evaluate(expression: string): string {
  const environment = createEnvironment();
  try {
    environment.define('result', expression);
    const activation = createActivation(request, VALIDATIONS_BUDGET, namespace);
    return outcomeOf(environment.compile(SHOW, 'string').evaluate(activation));
  } catch (error) {
    if (error instanceof CompileError) return 'refused';
    if (error instanceof EvaluationError) return outcomeOf(error.message);
    throw error;
  }
}

export interface Row {
  readonly section: string;
  readonly expression: string;
  readonly kubernetes: string;
  readonly ours: string;
}

export function readTable(): Row[] {
  let section = '';
  return readFileSync(new URL('expressions.fixture.txt', import.meta.url), 'utf8')
    .split('\n')
    .flatMap((line) => {
      if (line.startsWith('# ')) section = line.slice(2);
      if (line === '' || line.startsWith('#')) return [];
      const [expression = '', kubernetes = '', ours = kubernetes] = line.split(/ {2}(?:=>|here:) /);
      return [{ section, expression, kubernetes, ours }];
    });
}

/** A row that says only `error` takes any message. */
export function comparable(outcome: string, expected: string): string {
  return expected === 'error' && outcome.startsWith('error: ') ? expected : outcome.trimEnd();
}
