import { app, deployment, exception, found, pod, policy, privileged, rule, validatorOf } from './validator.fixture.ts';

const deployments = { rules: [rule('apps', 'deployments')] };

describe("a Policy's validations", () => {
  const replicas = { name: 'replicas', expression: 'object.spec.replicas <= 5', message: 'use at most 5 replicas' };

  test('use variables and a computed message, and deny with 403', () => {
    const { create } = validatorOf([
      policy({
        match: deployments,
        variables: [{ name: 'count', expression: 'object.spec.replicas' }],
        validations: [
          { expression: 'variables.count <= 5', messageExpression: "string(variables.count) + ' is too many'" },
        ],
      }),
    ]);
    expect(create(deployment({}, 5)).verdict).toBe('allowed');
    expect(create(deployment({}, 6))).toMatchObject({ code: 403, message: 'Policy/p [validations[0]]: 6 is too many' });
  });

  test('can protect an object from DELETE, and refuse exec', () => {
    const { create, engine } = validatorOf([
      policy({
        match: { rules: [rule('', 'pods', ['DELETE'])] },
        validations: [{ expression: "oldObject.metadata.name != 'web'" }],
      }),
      policy(
        { match: { rules: [rule('', 'pods/exec', ['CONNECT'])] }, validations: [{ expression: '!object.stdin' }] },
        'exec',
      ),
    ]);
    const exec = (stdin: boolean) =>
      create(pod(), { operation: 'CONNECT', subResource: 'exec', object: { stdin } }).verdict;
    expect([create(pod(), { operation: 'DELETE' }).verdict, create(pod()).verdict]).toEqual(['denied', 'allowed']);
    expect([exec(true), exec(false)]).toEqual(['denied', 'allowed']);
    expect(engine.rules).toHaveLength(2);
  });

  test('one that fails on an absent field is an error, apart from violations, and is not let through', () => {
    const validations = [{ expression: 'object.spec.priority > 0' }, { expression: 'false' }];
    expect(validatorOf([policy({ validations: validations.slice(0, 1) })]).create(pod()).verdict).toBe('denied');
    expect(validatorOf([policy({ validations })]).create(pod())).toMatchObject({
      message: expect.stringMatching(/\[validations\[0\]\] could not be evaluated: .*no such key: priority/),
      errors: [{ check: 'validations[0]' }],
      violations: [{ check: 'validations[1]' }],
    });
  });

  test('one can be excused by name', () => {
    const { create } = validatorOf([
      policy({ match: deployments, validations: [replicas, { expression: 'false' }] }),
      exception({ namespaces: ['shop'], checks: ['replicas'] }),
    ]);
    expect(found(create(deployment({}, 9)))).toEqual(['validations[1]']);
  });

  test('an update answers only for what it brings, even with a new image', () => {
    const { update } = validatorOf([policy({ match: deployments, validations: [replicas] })]);
    expect(found(update(deployment({}, 9), deployment({ containers: [{ ...app, image: 'app:2' }] }, 9)))).toEqual([]);
    expect(found(update(deployment({}, 5), deployment({}, 9)))).toEqual(['replicas']);
  });

  test('a new container has the rules about the Pod judged afresh, through variables too', () => {
    const { update } = validatorOf([
      policy({
        variables: [
          { name: 'all', expression: 'object.spec.containers + object.spec.?ephemeralContainers.orValue([])' },
          { name: 'safe', expression: "variables.all.all(c, c.name == 'safe')" },
        ],
        validations: [{ expression: 'variables.safe' }],
      }),
    ]);
    expect(found(update(pod({}, { finalizers: ['a/b'] }), pod()))).toEqual([]);
    const debugged = pod({ ephemeralContainers: [privileged('debug')] });
    expect(found(update(pod(), debugged, { subResource: 'ephemeralcontainers' }))).toEqual(['validations[0]']);
  });

  test('a resize is judged by default', () => {
    const { update } = validatorOf([
      policy({ validations: [{ expression: 'object.spec.containers.all(c, !has(c.resources))' }] }),
    ]);
    const resized = pod({ containers: [{ ...app, resources: { limits: { cpu: '64' } } }] });
    expect(update(pod(), resized, { subResource: 'resize' }).verdict).toBe('denied');
  });

  test.each([
    'false',
    "request.name == 'object'",
    'oldObject == null || object.metadata.name != oldObject.metadata.name',
    'request.userInfo.username == object.metadata.name',
    "request.operation != 'UPDATE' || object.metadata.name != 'web'",
  ])('%s applies to every update', (expression) => {
    expect(validatorOf([policy({ validations: [{ expression }] })]).update(pod(), pod()).verdict).toBe('denied');
  });
});

describe('a ValidatingAdmissionPolicy', () => {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const bound = (spec: object = {}, binding: object = {}) => [
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata: { name: 'p' },
      spec: {
        paramKind: { apiVersion: 'example.com/v1', kind: 'Limit' },
        matchConstraints: { resourceRules: deployments.rules },
        validations: [{ expression: 'object.spec.replicas <= params.most', message: 'too many' }],
        ...spec,
      },
    },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata: { name: 'b' },
      spec: { policyName: 'p', validationActions: ['Deny'], paramRef: { name: 'limit' }, ...binding },
    },
    { apiVersion: 'example.com/v1', kind: 'Limit', metadata: { name: 'limit' }, most: 3 },
  ];
  const large = deployment({}, 4);
  const line = 'ValidatingAdmissionPolicy/p (binding b) [validations[0]]: too many';

  test("keeps Kubernetes' meaning: status 422, and old violations count", () => {
    const { create, update, engine } = validatorOf(bound());
    expect(create(deployment({}, 3)).verdict).toBe('allowed');
    expect(update(large, large)).toMatchObject({ code: 422, message: line, violations: [{ policy: 'p' }] });
    expect(engine.rules).toEqual(deployments.rules);
  });

  test('can both warn and audit, and writes its own annotations', () => {
    const auditAnnotations = [{ key: 'count', valueExpression: 'string(object.spec.replicas)' }];
    const { create } = validatorOf(bound({ auditAnnotations }, { validationActions: ['Warn', 'Audit'] }));
    expect(create(large)).toMatchObject({
      verdict: 'allowed',
      warnings: [line],
      auditAnnotations: { violations: line, 'p.count': '4' },
    });
    expect(create(deployment()).auditAnnotations).toEqual({ 'p.count': '1' });
  });

  test('denies for missing params, whatever its actions', () => {
    const { create, engine } = validatorOf(bound({}, { validationActions: ['Warn'], paramRef: { name: 'absent' } }));
    expect(create(deployment())).toMatchObject({ verdict: 'denied', errors: [{ action: 'Deny' }] });
    expect(engine.advisoryRules).toEqual([]);
  });

  test('counts and audits an error that its failurePolicy ignores', () => {
    const { create } = validatorOf(bound({ failurePolicy: 'Ignore', validations: [{ expression: 'object.absent' }] }));
    expect(create(large)).toMatchObject({
      verdict: 'allowed',
      events: [{ event: 'error-ignored' }],
      auditAnnotations: { 'errors-ignored': 'ValidatingAdmissionPolicy/p' },
    });
  });

  test('can be excused, and says why it was skipped', () => {
    expect(validatorOf([...bound(), exception({ namespaces: ['shop'] })]).create(large).reason).toBe('excused');
    expect(validatorOf(bound({ matchConditions: [{ name: 'never', expression: 'false' }] })).explain(large)).toEqual([
      'ValidatingAdmissionPolicy/p skipped: matchCondition never is false (binding b)',
    ]);
  });

  test('does nothing for a version that is no longer served, and is not evaded through one that is', () => {
    const verdictOf = (one: object, object: object) =>
      validatorOf(bound({ matchConstraints: { resourceRules: [one] } })).create(object).verdict;
    expect(verdictOf(rule('apps', 'deployments', ['CREATE'], 'v1beta1'), large)).toBe('allowed');
    const scaler = { apiVersion: 'autoscaling/v1', kind: 'HorizontalPodAutoscaler', spec: { replicas: 1 } };
    expect(verdictOf(rule('autoscaling', '*', ['CREATE'], 'v2'), scaler)).toBe('denied');
  });
});
