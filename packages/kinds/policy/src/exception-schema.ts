import { kindSchema, matchSchema, nameSchema } from '@kube-usher/documents';
import * as z from 'zod';
import { filledList } from './policy-schema.ts';

const specSchema = z
  .strictObject({
    policy: z.string().describe('The name of the Policy or ValidatingAdmissionPolicy that is excused.'),
    checks: filledList(z.string())
      .optional()
      .describe('The checks that are excused, as a denial names them. The default is all of them.'),
    namespaces: filledList(nameSchema).optional().describe('The names of the namespaces in which it holds.'),
    sidecar: z
      .string()
      .optional()
      .describe('The name of a Sidecar document. It holds only for containers that run what that renders.'),
    containers: filledList(nameSchema).optional().describe('Narrows it to the containers of these names.'),
    match: matchSchema.optional().describe("Narrows it to some requests, with the fields of a policy's match."),
    reason: z.string().trim().min(1, 'must say why').describe('Why it is needed. Each use writes it to the audit log.'),
    expires: z
      .union([z.iso.date(), z.iso.datetime({ offset: true })], {
        error: 'must be a date such as 2027-03-31, or a time with its zone such as 2027-03-31T18:00:00Z',
      })
      .optional()
      .describe('From when it excuses nothing. A date means 00:00 UTC on that day.'),
  })
  .refine(({ namespaces, sidecar }) => namespaces !== undefined || sidecar !== undefined, {
    error: "needs namespaces or sidecar, since an object's author chooses its labels and container names",
  });

export const exceptionSchema = kindSchema('Exception', specSchema);
export type ExceptionSpec = z.output<typeof specSchema>;
