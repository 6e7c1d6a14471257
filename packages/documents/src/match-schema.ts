import * as z from 'zod';
import { labelKeySchema, labelValueSchema } from './names.ts';

const requirementSchema = z
  .strictObject({
    key: labelKeySchema.describe("The label's key."),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']).describe('NotIn also holds where the label is absent.'),
    values: z.array(labelValueSchema).optional().describe('For In and NotIn.'),
  })
  .refine(({ operator, values = [] }) => operator.endsWith('In') === values.length > 0, {
    error: 'In and NotIn need values, and Exists and DoesNotExist take none',
  });

export const selectorSchema = z.strictObject({
  matchLabels: z
    .record(labelKeySchema, labelValueSchema)
    .optional()
    .describe('Labels that must all be there, with these values.'),
  matchExpressions: z.array(requirementSchema).optional().describe('Requirements on labels that must all hold.'),
});

const listOf = <Item extends z.ZodType>(item: Item): z.ZodArray<Item> =>
  z.array(item).min(1, 'must not be empty, or the rule matches nothing');

export const ruleSchema = z.strictObject({
  operations: listOf(z.enum(['CREATE', 'UPDATE', 'DELETE', 'CONNECT', '*'])).describe('"*" is all of them.'),
  apiGroups: listOf(z.string().regex(/^(?:\*|[a-z0-9.-]*)$/, 'must be a group such as apps, "" or "*"')).describe(
    'The core group is "".',
  ),
  apiVersions: listOf(z.string().regex(/^(?:\*|[a-z0-9-]+)$/, 'must be a version such as v1, or "*"')).describe(
    'Versions of those groups, such as v1, or "*".',
  ),
  resources: listOf(
    z.string().regex(/^(?:\*|[a-z0-9-]+)(?:\/(?:\*|[a-z0-9-]+))?$/, 'must be a lower-case plural such as pods, or "*"'),
  ).describe('Lower-case plurals, with any subresource: pods, pods/exec, deployments/scale.'),
  scope: z
    .enum(['Cluster', 'Namespaced', '*'])
    .optional()
    .describe('Narrows it to cluster-scoped or namespaced resources.'),
});

export const matchConditionsSchema = z
  .array(
    z.strictObject({
      name: z.string().min(1).describe('Names the condition in messages.'),
      expression: z.string().describe('CEL that gives true or false.'),
    }),
  )
  .max(64);

export const matchSchema = z
  .strictObject({
    rules: listOf(ruleSchema).optional().describe('The operations and resources. The default is Pods.'),
    namespaceSelector: selectorSchema.optional().describe("Selects by the labels of the object's namespace."),
    objectSelector: selectorSchema.optional().describe("Selects by the object's own labels."),
    matchConditions: matchConditionsSchema.optional().describe('CEL conditions that must all be true.'),
  })
  .describe('Which requests the document applies to. The fields mean what they do in a webhook configuration.');

export type MatchSpec = z.output<typeof matchSchema>;
