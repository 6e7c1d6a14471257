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

export const validationsSchema = z
  .array(
    validationSchema.extend({
      name: z
        .string()
        .regex(/^[A-Za-z][\w.-]*$/, 'must be letters, digits, "-", "_" and ".", and start with a letter')
        .optional()
        .describe('Names the validation in messages, and lets an Exception excuse it alone.'),
    }),
  )
  .min(1, 'must not be empty')
  .superRefine((validations, context) => {
    validations.forEach(({ name }, index) => {
      if (name === undefined || validations.findIndex((other) => other.name === name) === index) return;
      context.addIssue({ code: 'custom', path: [index, 'name'], message: 'is the name of an earlier validation' });
    });
  })
  .describe('Rules in CEL, as in a ValidatingAdmissionPolicy. All must be true.');

export interface ValidationsSpec {
  readonly variables?: z.output<typeof variablesSchema>;
  readonly validations?: z.output<typeof validationsSchema>;
}

export type Reason = NonNullable<z.output<typeof validationSchema>['reason']>;
