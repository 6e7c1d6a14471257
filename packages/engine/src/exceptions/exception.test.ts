import {
  app,
  exception,
  found,
  NOW,
  pod,
  policy,
  privileged,
  validatorOf,
} from '../../../kinds/policy/src/validator.fixture.ts';

const strict = policy({ podSecurity: { level: 'baseline' }, requiredLabels: ['team'] });
const bad = pod({ hostPID: true, containers: [privileged('a'), privileged('b')] });
const ALL = ['hostNamespaces', 'privileged:a', 'privileged:b', 'requiredLabels'];
const inShop = (spec: object = {}, name?: string) => exception({ namespaces: ['shop'], ...spec }, name);

test.each([
  [{}, []],
  [{ namespaces: ['other'] }, ALL],
  [{ checks: ['privileged'] }, ['hostNamespaces', 'requiredLabels']],
  [{ checks: ['podSecurity'] }, ['requiredLabels']],
  [{ containers: ['a'] }, ['hostNamespaces', 'privileged:b', 'requiredLabels']],
  [{ match: { objectSelector: { matchLabels: { app: 'legacy' } } } }, ALL],
  [{ match: { matchConditions: [{ name: 'web', expression: "request.name == 'web'" }] } }, []],
  [{ match: { matchConditions: [{ name: 'broken', expression: 'object.absent == 1' }] } }, ALL],
])('an exception with %j leaves %j', (spec, left) => {
  expect(found(validatorOf([strict, inShop(spec)]).create(bad))).toEqual(left);
});

test('it excuses only its own policy', () => {
  const twin = policy({ requiredLabels: ['team'] }, 'twin');
  expect(validatorOf([strict, twin, inShop()]).create(bad).violations).toMatchObject([{ policy: 'twin' }]);
});

test('excusing a restricted check does not open the baseline one', () => {
  const restricted = policy({ podSecurity: { level: 'restricted', version: 'v1.0' } });
  const volumes = [
    { name: 'share', nfs: {} },
    { name: 'root', hostPath: {} },
  ];
  const { create } = validatorOf([restricted, inShop({ checks: ['restrictedVolumes', 'runAsNonRoot'] })]);
  expect(found(create(pod({ volumes })))).toEqual(['hostPathVolumes']);
});

test('a volume is excused for containers only when no other container uses it', () => {
  const { create } = validatorOf([policy({ podSecurity: { level: 'baseline' } }), inShop({ containers: ['agent'] })]);
  const mountedBy = (...names: string[]) =>
    pod({
      containers: names.map((name) => ({ ...app, name, volumeMounts: [{ name: 'logs' }] })),
      volumes: [{ name: 'logs', hostPath: { path: '/var/log' } }],
    });
  expect(found(create(mountedBy('agent')))).toEqual([]);
  expect(found(create(mountedBy('agent', 'app')))).toEqual(['hostPathVolumes']);
});

test('a use leaves an audit annotation and an event, and one that is not needed leaves none', () => {
  const { create } = validatorOf([strict, inShop()]);
  expect(create(bad)).toMatchObject({
    verdict: 'allowed',
    reason: 'excused',
    warnings: [],
    auditAnnotations: { exceptions: 'Exception/e excused hostNamespaces, privileged, requiredLabels of p: needed' },
    events: [{ document: 'Exception/e', event: 'used' }],
    exceptions: [{ name: 'e', excused: { length: 4 } }],
  });
  expect(create(pod({}, { labels: { team: 'a' } }))).toMatchObject({ reason: 'compliant', exceptions: [] });
});

test('it warns for 14 days, and then excuses nothing, with no reload', () => {
  let time = NOW;
  const { create, engine } = validatorOf([strict, inShop({ expires: '2027-04-01' })], { now: () => time });
  expect(engine.exceptions).toMatchObject([{ name: 'e', policy: 'p', expires: new Date('2027-04-01T00:00:00Z') }]);
  expect(create(bad)).toMatchObject({ verdict: 'allowed', warnings: [] });
  for (const instant of ['2027-03-18T00:00:00Z', '2027-03-31T23:59:59Z']) {
    time = Date.parse(instant);
    expect(create(bad)).toMatchObject({
      verdict: 'allowed',
      warnings: ['Exception/e expires at 2027-04-01T00:00:00Z; from then on this object breaks the policy p'],
    });
  }
  time += 1000;
  expect(create(bad)).toMatchObject({
    verdict: 'denied',
    message: expect.stringContaining('(Exception/e expired at 2027-04-01T00:00:00Z)'),
    exceptions: [],
  });
});

test('of several that apply, the one that lasts longest is used', () => {
  const outcome = validatorOf([
    strict,
    inShop({ expires: '2027-01-01' }, 'a'),
    inShop({ expires: '2027-03-02T00:00:00+02:00' }, 'b'),
    inShop({}, 'c'),
  ]).create(bad);
  expect(outcome).toMatchObject({ warnings: [], exceptions: [{ name: 'c' }] });
});

test('it says why it did not apply', () => {
  expect(
    validatorOf([strict, inShop({ checks: ['privileged'], containers: ['a'] })])
      .explain(bad)
      .slice(1, 4),
  ).toEqual([
    'Exception/e skipped: it does not name the check hostNamespaces',
    'Exception/e matched: it covers privileged',
    'Exception/e skipped: it does not name the container "b"',
  ]);
});

test.each([
  [{ namespaces: undefined, containers: ['a'] }, 'needs namespaces, match.namespaceSelector or sidecar'],
  [{ reason: undefined }, 'spec.reason: is required'],
  [{ reason: ' ' }, 'spec.reason: must say why'],
  [{ policy: 'q' }, 'spec.policy: there is no such policy; did you mean "p"?'],
  [{ checks: ['priviledged'] }, 'p has no such check; did you mean "privileged"?'],
  [{ expires: '2027-02-30' }, 'must be a date such as'],
  [{ expires: '2027-03-01T10:00:00' }, 'a time with its zone'],
  [{ namespaces: ['Team ?'] }, 'spec.namespaces[0]'],
  [{ sidecar: 'envoy' }, 'spec.sidecar: there is no such Sidecar'],
])('%j is refused at load', (spec, message) => expect(() => validatorOf([strict, inShop(spec)])).toThrow(message));

test("a control's name stands for its check at each level", () => {
  const container = { name: 'app', securityContext: { capabilities: { add: ['NET_ADMIN'] } } };
  const left = (check: string) =>
    found(
      validatorOf([
        policy({ podSecurity: { level: 'restricted' } }),
        exception({ namespaces: ['shop'], checks: [check, 'runAsNonRoot', 'seccompProfile'] }),
      ]).create(pod({ containers: [container] })),
    );
  expect(left('capabilities')).toEqual(['allowPrivilegeEscalation:app']);
  expect(left('capabilities_restricted')).toEqual(['capabilities_baseline:app', 'allowPrivilegeEscalation:app']);
});
