import { applyPatch } from '@kube-usher/patch-builder';
import { planEntries } from './entry-plan.ts';
import { RuleKeeper } from './rule-keeper.ts';

const rule = (group, versions, resource) => ({
  operations: ['CREATE'],
  apiGroups: [group],
  apiVersions: versions.split(' '),
  resources: [resource],
});
const hpa = (versions) => rule('autoscaling', versions, 'horizontalpodautoscalers');
const EVERYTHING = rule('*', '*', '*');
const ENTRY = { name: 'a.example.com', clientConfig: { url: 'https://a.example.com/validate' }, timeoutSeconds: 5 };

/** A replica's pass, made before or after its grace period. It gives the entries as they are afterwards. */
function replicaWith(rules, usesVersionEntries = true) {
  const keeper = new RuleKeeper(60_000);
  const { pruneAt } = keeper;
  const wanted = { rules: new Map([['/validate', rules]]), usesVersionEntries, keeper };
  return (webhooks, isLate = false) => {
    const now = isLate ? pruneAt : 0;
    const { edits } = planEntries(webhooks, { paths: ['/validate'], caBundle: 'bundle', wanted, now });
    keeper.written(now);
    return edits.length === 0 ? webhooks : applyPatch({ webhooks }, edits).webhooks;
  };
}
const keysIn = (webhooks) => webhooks.slice(1).map(({ name }) => name.replace('.versions.a.example.com', ''));

test.each([
  ['two versions', [hpa('v1'), hpa('v2')], ['v1', 'v2']],
  ['a version and a wildcard', [hpa('v2'), EVERYTHING], ['v2']],
  ['one version', [hpa('v2'), hpa('v2')], []],
  ['every served version in one rule', [hpa('v1 v2'), EVERYTHING], []],
  ['a retired version', [hpa('v2beta2'), hpa('v2')], ['v2']],
  [
    'resources with a single version',
    [rule('', 'v1', 'pods/exec'), rule('apps', 'v1', '*'), rule('*', '*', '*/*')],
    [],
  ],
  ['different resources', [rule('example.com', 'v1', 'as'), rule('example.com', 'v2', 'bs')], []],
  ['different operations', [hpa('v1'), { ...hpa('v2'), operations: ['DELETE'] }], []],
  ['a list of custom versions', [rule('example.com', 'v2 v1 No/Name', 'as'), EVERYTHING], ['v1.v2']],
])('the version entries for %s', (_, rules, keys) => {
  const pass = replicaWith(rules);
  const webhooks = pass([ENTRY]);
  expect(keysIn(webhooks)).toEqual(keys);
  expect(pass(webhooks, true)).toBe(webhooks);
});

test('an engine that cannot divide its steps gets none', () => {
  expect(keysIn(replicaWith([hpa('v1'), hpa('v2')], false)([ENTRY]))).toEqual([]);
});

test('a version entry follows its original, and goes with it', () => {
  const pass = replicaWith([hpa('v2'), EVERYTHING]);
  const [original, copy] = pass([ENTRY]);
  expect(pass([{ ...original, timeoutSeconds: 9 }, copy])[1]).toMatchObject({
    timeoutSeconds: 9,
    clientConfig: { url: 'https://a.example.com/validate/versions/v2', caBundle: 'bundle' },
  });
  expect(pass([{ ...original, name: 'b.example.com' }, copy]).map(({ name }) => name)).toEqual([
    'b.example.com',
    'v2.versions.b.example.com',
  ]);
});

test("one that is needed only beside an earlier configuration's rule goes when that does", () => {
  const pass = replicaWith([hpa('v2')]);
  const during = pass(replicaWith([hpa('v1')])([ENTRY]));
  expect(keysIn(during)).toEqual(['v2']);
  expect(keysIn(pass(during, true))).toEqual([]);
});

test("an older replica leaves a newer one's alone", () => {
  const [older, newer] = [replicaWith([EVERYTHING]), replicaWith([EVERYTHING, hpa('v2')])];
  const webhooks = newer(older([ENTRY]));
  expect(keysIn(webhooks)).toEqual(['v2']);
  expect(older(webhooks, true)).toBe(webhooks);
});
