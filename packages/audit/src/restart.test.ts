import { execFileSync } from 'node:child_process';
import { groupPods, restartAdvice } from './index.ts';

const group = (kind, name, count = 1) => ({ namespace: 'shop', workload: { kind, name }, example: 'web-1', count });

test.each([
  [group('StatefulSet', 'db'), 'kubectl -n shop rollout restart statefulset/db'],
  [group('ReplicaSet', 'web', 2), 'kubectl -n shop delete pod/web-1 # then the others, one at a time'],
  [group('CronJob', 'report'), expect.stringMatching(/^# /)],
  [group('Pod', 'web-1'), expect.stringMatching(/^# /)],
])('the advice suits the workload (%#)', (one, advice) => expect(restartAdvice(one)).toEqual(advice));

test("an owner's name stays one word in a shell", () => {
  const name = `a b'; echo "$HOME" \`c\``;
  const script = `kubectl() { printf '%s\\n' "$@"; }; ${restartAdvice(group('Deployment', name))}`;
  expect(execFileSync('sh', ['-c', script], { encoding: 'utf8' })).toBe(
    `-n\nshop\nrollout\nrestart\ndeployment/${name}\n`,
  );
});

test('Pods are grouped by workload, and handed on once their namespace is past', async () => {
  const emitted = [];
  const groups = groupPods(async ({ namespace, workload, count }) => emitted.push([namespace, workload.name, count]));
  const ownerReferences = [{ kind: 'StatefulSet', name: 'db', controller: true }];
  for (const [namespace, name] of [
    ['a', 'db-0'],
    ['a', 'db-1'],
    ['b', 'db-0'],
  ]) {
    await groups.add({ kind: 'Pod', metadata: { namespace, name, ownerReferences } }, 'stale');
  }
  await groups.add({ kind: 'Pod', metadata: { namespace: 'b', name: 'bare' } }, 'stale');
  expect(emitted).toEqual([
    ['a', 'db', 2],
    ['b', 'bare', 1],
  ]);
});
