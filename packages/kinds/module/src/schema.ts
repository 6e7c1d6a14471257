import { kindSchema as schemaOfKind, matchSchema } from '@kube-usher/documents';
import * as z from 'zod';

const specSchema = z.strictObject({
  file: z
    .string()
    .regex(/\.(?:m?ts|m?js|wasm)$/, 'must end in .ts, .mjs or .wasm')
    .describe('A .ts or .mjs handler, or a Kubewarden policy in .wasm. Absolute, or relative to this document.'),
  settings: z.record(z.string(), z.unknown()).optional().describe('Handed to the module as they are.'),
  mutating: z
    .boolean()
    .default(false)
    .describe('If true, the defaulter runs it and it can change the object. Otherwise the validator runs it.'),
  timeoutSeconds: z
    .int()
    .min(1)
    .max(30)
    .optional()
    .describe("How long it may take over one review, within the webhook's own timeout. For .wasm the default is 2."),
  match: matchSchema.optional(),
});

export type ModuleSpec = z.output<typeof specSchema>;

export const kindSchema = schemaOfKind('Module', specSchema);
