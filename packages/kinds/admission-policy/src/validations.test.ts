import { checkDocument, parseDocuments } from '@kube-usher/documents';
import { requestFor } from '@kube-usher/kubernetes';
import * as z from 'zod';
import { compileValidations, validationsSchema, variablesSchema } from './index.ts';

const schema = z.object({ spec: z.object({ variables: variablesSchema.optional(), validations: validationsSchema }) });

function compile(spec: object) {
  const [source] = parseDocuments(JSON.stringify({ spec }, null, 1), 'p.json');
  return compileValidations(source!, checkDocument(source!, schema).spec);
}

const request = requestFor({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' }, items: Array(300).fill(0) });

test('every failure is reported, and errors apart from violations', () => {
  const validations = [
    { expression: 'true' },
    { name: 'tier', expression: 'false', messageExpression: 'namespaceObject.metadata.name', reason: 'Forbidden' },
    { expression: 'object.spec.a == 1', message: 'unused' },
    { expression: 'object.kind' },
    { expression: '1 > 2' },
  ];
  const common = { readsOldObject: false };
  expect(compile({ validations })(request, { metadata: { name: 'shop' } })).toEqual([
    { ...common, index: 1, name: 'tier', message: 'shop', isError: false, reason: 'Forbidden', code: 403 },
    {
      ...common,
      index: 2,
      message: "expression 'object.spec.a == 1' resulted in error: no such key: spec",
      isError: true,
    },
    { ...common, index: 3, message: expect.stringContaining('must evaluate to bool but got string'), isError: true },
    { ...common, index: 4, message: 'failed expression: 1 > 2', isError: false },
  ]);
});

test('readsOldObject follows variables, and is not fooled by names', () => {
  const variables = [
    { name: 'old', expression: 'oldObject' },
    { name: 'isUpdate', expression: 'variables.old != null' },
  ];
  const expressions = [
    'oldObject != null',
    'variables.isUpdate',
    '[false].all(oldObject, oldObject)',
    'has(object.oldObject)',
  ];
  const failures = compile({ variables, validations: expressions.map((expression) => ({ expression })) })(request);
  expect(failures.map(({ readsOldObject }) => readsOldObject)).toEqual([true, true, false, false]);
});

test("running out of budget is the whole policy's error", () => {
  const costly = { expression: 'object.items.all(a, object.items.all(b, a <= b))' };
  expect(compile({ validations: Array(10).fill(costly) })(request)).toEqual([]);
  expect(compile({ validations: Array(40).fill(costly) })(request)).toEqual([
    { message: expect.stringContaining('running out of cost budget'), isError: true, readsOldObject: true },
  ]);
});

test('every bad validation is refused at once, with its line', () => {
  const validations = [{ expression: 'params.a' }, { expression: "'a'.matches('(')" }];
  expect(() => compile({ validations })).toThrow(/p\.json:5: .*'params'.*\np\.json:8: .*missing closing \)/);
});

test('names are distinct', () => {
  expect(() => compile({ validations: Array(2).fill({ name: 'a', expression: 'true' }) })).toThrow(
    /validations\[1\]\.name: is the name of an earlier validation/,
  );
});
