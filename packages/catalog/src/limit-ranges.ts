import { checkDocument, documentsOf, mapDocuments, type Configuration } from '@kube-usher/documents';
import { quantitiesSchema, type LimitRangeLookup } from '@kube-usher/engine';
import type { LimitRange } from '@kube-usher/kubernetes';
import * as z from 'zod';

const quantities = quantitiesSchema.optional();
const itemSchema = z.strictObject({
  type: z.string(),
  min: quantities,
  max: quantities,
  default: quantities,
  defaultRequest: quantities,
  maxLimitRequestRatio: quantities,
});
const limitRangeSchema = z.object({
  metadata: z.object({ namespace: z.string().default('default') }),
  spec: z.object({ limits: z.array(itemSchema).default([]) }),
});

/** The `LimitRange` documents of a folder, for when there is no cluster to ask. Throws `DocumentError`. */
export function limitRangesIn(configuration: Configuration): LimitRangeLookup {
  const byNamespace = new Map<string, LimitRange[]>();
  const sources = documentsOf(configuration, 'v1', 'LimitRange');
  for (const range of mapDocuments(sources, (source) => checkDocument(source, limitRangeSchema))) {
    byNamespace.set(range.metadata.namespace, [...(byNamespace.get(range.metadata.namespace) ?? []), range]);
  }
  return (namespace) => byNamespace.get(namespace) ?? [];
}
