import { document, pod, policy, rule, validatorOf } from '../../../kinds/policy/src/validator.fixture.ts';

const guidance = { description: 'Every Pod has\n  an owner.', severity: 'high', remedyUrl: 'https://wiki.test/owners' };
const ABOUT = 'About Policy/p (severity high): Every Pod has an owner. See https://wiki.test/owners';
const missing = (label) => `Policy/p [requiredLabels]: the label "${label}" is missing; add it to metadata.labels`;

test("a denial gives a policy's guidance once, after its findings, and each violation carries it", () => {
  expect(validatorOf([policy({ requiredLabels: ['a', 'b'], ...guidance })]).create(pod())).toMatchObject({
    message: `2 problems:\n- ${missing('a')}\n- ${missing('b')}\n${ABOUT}`,
    violations: Array(2).fill({ ...guidance, description: 'Every Pod has an owner.' }),
  });
});

test('a warning is followed by the guidance', () => {
  const { warnings } = validatorOf([policy({ requiredLabels: ['a'], action: 'Warn', ...guidance })]).create(pod());
  expect(warnings).toEqual([missing('a'), ABOUT]);
});

test('a ValidatingAdmissionPolicy gives it in annotations', () => {
  const head = { apiVersion: 'admissionregistration.k8s.io/v1' };
  const load = (annotations) =>
    validatorOf([
      {
        ...head,
        kind: 'ValidatingAdmissionPolicy',
        metadata: { name: 'v', annotations },
        spec: { matchConstraints: { resourceRules: [rule('', 'pods')] }, validations: [{ expression: 'false' }] },
      },
      {
        ...document('ValidatingAdmissionPolicyBinding', 'b', { policyName: 'v', validationActions: ['Deny'] }),
        ...head,
      },
    ]);
  const { message } = load({ 'kube-usher.dev/severity': 'low', 'kube-usher.dev/remedy-url': 'https://a.test' }).create(
    pod(),
  );
  expect(message.split('\n')[1]).toBe('About ValidatingAdmissionPolicy/v (severity low): See https://a.test');
  expect(() => load({ 'kube-usher.dev/severity': 'hihg' })).toThrow('did you mean "high"?');
});

test('a link must be to a web page, since reports make it one', () => {
  expect(() => validatorOf([policy({ requiredLabels: ['a'], remedyUrl: 'javascript:alert(1)' })])).toThrow(
    'spec.remedyUrl: must be an http or https URL',
  );
});
