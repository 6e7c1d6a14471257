// Fields that mean the same in every kind of ours that has them.
import { parseQuantity } from '@kube-usher/kubernetes';
import * as z from 'zod';

export const actionSchema = z
  .enum(['Deny', 'Warn', 'Audit'])
  .describe('Deny refuses the request, Warn tells the user, and Audit writes to the audit log.');

export type Action = z.output<typeof actionSchema>;

export const modeSchema = z
  .enum(['Apply', 'Shadow'])
  .describe('With Shadow the change is worked out, counted and reported by path, and not applied.');

const NOT_A_QUANTITY = 'must be a quantity such as 100m or 64Mi, and not negative';

/** Amounts by resource, as in a container's requests. */
export const quantitiesSchema = z.record(
  z.string(),
  z
    .union([z.string(), z.number()], NOT_A_QUANTITY)
    .refine((quantity) => (parseQuantity(quantity) ?? -1n) >= 0n, NOT_A_QUANTITY),
);

/** What a validating document can say about itself. Denials, warnings and reports show it. */
export const guidanceSchema = z.object({
  description: z
    .string()
    .trim()
    .max(1000, 'must be at most 1000 characters; put the rest behind remedyUrl')
    .optional()
    .describe('What the policy is for, in a sentence or two.'),
  severity: z
    .enum(['critical', 'high', 'medium', 'low', 'info'])
    .optional()
    .describe('How much a violation matters. It changes no verdict.'),
  remedyUrl: z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
    .max(1000)
    .optional()
    .describe('A page that says how to comply.'),
});

export type Guidance = z.output<typeof guidanceSchema>;

/** The guidance in a document's spec. Undefined when it gives none. */
export function guidanceOf({ description, severity, remedyUrl }: Guidance): Guidance | undefined {
  const oneLine = description?.replace(/\s+/g, ' ');
  const guidance = {
    ...(oneLine && { description: oneLine }),
    ...(severity && { severity }),
    ...(remedyUrl && { remedyUrl }),
  };
  return Object.keys(guidance).length > 0 ? guidance : undefined;
}

/** One line, such as `About Policy/p (severity high): Pods run unprivileged. See https://example.com/pods`. */
export function describeGuidance(document: string, { description, severity, remedyUrl }: Guidance): string {
  const text = [description, remedyUrl && `See ${remedyUrl}`].filter(Boolean).join(' ');
  return `About ${document}${severity ? ` (severity ${severity})` : ''}${text && `: ${text}`}`;
}
