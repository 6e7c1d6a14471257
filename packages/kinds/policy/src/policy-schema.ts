import { validationsSchema, variablesSchema } from '@kube-usher/kind-admission-policy';
import { kindSchema, labelKeySchema, matchSchema } from '@kube-usher/documents';
import { parseImagePrefix } from '@kube-usher/kubernetes';
import { VERSIONS } from '@kube-usher/pod-security';
import * as z from 'zod';
import { parseFieldPath } from './field-path.ts';

export const filledList = <Item extends z.ZodType>(item: Item): z.ZodArray<Item> =>
  z.array(item).min(1, 'must not be empty; fill it in, or remove it');

const podSecuritySchema = z.strictObject(
  {
    level: z.enum(['baseline', 'restricted']).describe('The Pod Security Standard to meet.'),
    version: z
      .enum(VERSIONS, { error: `must be latest, or one of v1.0 to ${VERSIONS.at(-2) ?? ''}` })
      .default('latest')
      .describe('The Kubernetes version whose standard applies, such as v1.34.'),
  },
  { error: ({ code }) => (code === 'invalid_type' ? 'must be an object such as { level: restricted }' : undefined) },
);

const imagesSchema = z
  .strictObject({
    allowedRegistries: filledList(
      z.string().refine((entry) => parseImagePrefix(entry) !== undefined, {
        error: 'must be a host with an optional path, such as ghcr.io/acme or docker.io/library, and no wildcard',
      }),
    )
      .optional()
      .describe('Hosts, each with an optional path, that images may come from. Whole path segments are compared.'),
    forbiddenTags: filledList(z.string().regex(/^\w[\w.-]{0,127}$/, 'must be a whole tag, such as latest'))
      .optional()
      .describe('Tags that images may not have. An image with neither tag nor digest has the tag latest.'),
    requireDigest: z.boolean().optional().describe('Whether each image must have a digest.'),
  })
  .refine((images) => Object.keys(images).length > 0, {
    error: 'needs allowedRegistries, forbiddenTags or requireDigest',
  });

const fieldPathSchema = z.string().refine((text) => parseFieldPath(text) !== undefined, {
  error: 'must be a field path such as spec.selector, spec.containers[*].image or data["app.conf"]',
});

const specSchema = z.strictObject({
  action: z
    .enum(['Deny', 'Warn', 'Audit'])
    .default('Deny')
    .describe('Deny refuses the request, Warn tells the user, and Audit writes to the audit log.'),
  match: matchSchema.optional(),
  podSecurity: podSecuritySchema.optional().describe("A Pod Security Standard, for a Pod or a workload's template."),
  images: imagesSchema.optional().describe('Rules for the image of every container and image volume.'),
  requiredLabels: filledList(labelKeySchema).optional().describe('Keys of labels that the object must have.'),
  requiredSidecars: filledList(z.string())
    .optional()
    .describe('Names of Sidecar documents. The Pod must run what each one renders.'),
  immutable: filledList(fieldPathSchema).optional().describe('Paths of fields that an UPDATE may not change.'),
  variables: variablesSchema.optional(),
  validations: validationsSchema.optional(),
});

export const policySchema = kindSchema('Policy', specSchema);
export type PolicySpec = z.output<typeof specSchema>;
export type PodSecuritySpec = z.output<typeof podSecuritySchema>;
export type ImagesSpec = z.output<typeof imagesSchema>;
