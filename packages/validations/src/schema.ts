import * as z from 'zod';

export const variablesSchema = z
  .array(
    z.strictObject({
      name: z
        .string()
        .regex(/^[A-Za-z_]\w*$/, 'must be letters, digits and "_", and not start with a digit')
        .describe('Later expressions read it as variables.<name>.'),
      expression: z.string().describe('CEL. It is evaluated on first use, and can use the variables before it.'),
    }),
  )
  .describe('Named values that the validations share.');

export const validationSchema = z.strictObject({
  expression: z.string().describe('CEL that is true when the request is acceptable.'),
  message: z.string().optional().describe('What the user is told when the expression is false. Say how to mend it.'),
  messageExpression: z
    .string()
    .optional()
    .describe('CEL that gives the message, on one line. If it fails, `message` is used.'),
  reason: z
    .enum(['Unauthorized', 'Forbidden', 'RequestEntityTooLarge', 'Invalid'])
    .optional()
    .describe("Sets the denial's HTTP status: 401, 403, 413 or 422."),
});

export type VariablesSpec = z.output<typeof variablesSchema>;
/** Kubernetes' own validations have no name. */
export type ValidationSpec = z.output<typeof validationSchema> & { readonly name?: string | undefined };
export type Reason = NonNullable<z.output<typeof validationSchema>['reason']>;
