import { ownSchemas } from '@kube-usher/catalog';
import { API_VERSION } from '@kube-usher/documents';
import * as z from 'zod';

/** The draft that editors support best. */
const DRAFT = 'http://json-schema.org/draft-07/schema#';

/** The files of `schemas/`, by path: one for each kind, and one for a document of any kind. */
export async function generateSchemas(): Promise<Record<string, string>> {
  const kinds = (await ownSchemas()).map(({ kind, schema, description }) => {
    const { $schema, ...rest } = z.toJSONSchema(schema, {
      io: 'input',
      target: 'draft-7',
      // A pattern stands beside each format, and some validators refuse a format that they do not know.
      override({ jsonSchema }) {
        delete jsonSchema.format;
      },
    });
    return [kind, { title: kind, description, ...rest }] as const;
  });
  const schemas = [...kinds, ['kube-usher', anyDocument(Object.fromEntries(kinds))] as const];
  return Object.fromEntries(
    schemas.map(([name, schema]) => [
      `schemas/${name.toLowerCase()}.schema.json`,
      `${JSON.stringify({ $schema: DRAFT, ...schema }, undefined, 2)}\n`,
    ]),
  );
}

/** It picks by `kind` with `if`. With `oneOf`, one mistake would be reported as a mismatch with every kind. */
function anyDocument(definitions: Readonly<Record<string, object>>): object {
  const kinds = Object.keys(definitions);
  const where = (fields: Readonly<Record<string, object>>): object => ({
    properties: fields,
    required: Object.keys(fields),
  });
  return {
    title: 'kube-usher configuration',
    description: 'A document in a configuration folder. Those of other API groups are not checked.',
    type: 'object',
    properties: {
      apiVersion: { type: 'string', description: 'The API group and version.', examples: [API_VERSION] },
      kind: { type: 'string', description: 'What the document is.' },
    },
    required: ['apiVersion', 'kind'],
    if: where({ apiVersion: { type: 'string', pattern: '^kube-usher' } }),
    then: {
      properties: { kind: { enum: kinds, description: 'What the document is.' } },
      allOf: kinds.map((kind) => ({ if: where({ kind: { const: kind } }), then: { $ref: `#/definitions/${kind}` } })),
    },
    definitions,
  };
}
