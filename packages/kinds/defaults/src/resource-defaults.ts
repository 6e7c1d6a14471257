import { getField, isObject } from '@kube-usher/admission-types';
import { errorAt, suggest, type Path, type SourceDocument } from '@kube-usher/documents';
import { parseQuantity } from '@kube-usher/kubernetes';

export const SIDES = ['requests', 'limits'] as const;
export type Side = (typeof SIDES)[number];

/** A quantity as written, and its exact value in billionths. */
export interface Amount {
  readonly text: string;
  readonly value: bigint;
}

/** The request and the limit of one resource. */
export type Amounts = { readonly [S in Side]?: Amount | undefined };

export const WHOLE_UNIT = 10n ** 9n;

const STANDARD = ['cpu', 'memory', 'ephemeral-storage'];
const HUGE_PAGES = 'hugepages-';

export function amountOf(quantity: unknown): Amount | undefined {
  const value = quantity === undefined ? undefined : parseQuantity(quantity);
  return value === undefined ? undefined : { text: String(quantity), value };
}

/** Huge pages and extended resources cannot be overcommitted: their request must equal their limit. */
export function isExact(resource: string): boolean {
  return !STANDARD.includes(resource);
}

export function isHugePages(resource: string): boolean {
  return resource.startsWith(HUGE_PAGES);
}

/** Reads the `requests` and `limits` at `path`, and refuses those that no valid container could have. */
export function readResources(source: SourceDocument, path: Path, resources: unknown): Map<string, Amounts> {
  const result = new Map<string, Amounts>();
  for (const side of SIDES) {
    const quantities = getField(resources, side);
    for (const [resource, quantity] of Object.entries(isObject(quantities) ? quantities : {})) {
      const amounts = { ...result.get(resource), [side]: amountOf(quantity) };
      const mistake = mistakeIn(resource, amounts[side]?.value ?? -1n) ?? mismatchIn(resource, amounts);
      if (mistake) throw errorAt(source, [...path, side, resource], mistake);
      result.set(resource, amounts);
    }
  }
  for (const [resource, { requests, limits }] of result) {
    if (isExact(resource)) result.set(resource, { requests: requests ?? limits, limits: limits ?? requests });
  }
  return result;
}

function mistakeIn(resource: string, value: bigint): string | undefined {
  if (value < 0n) return 'must not be negative';
  if (!isExact(resource)) return undefined;
  if (resource.includes('/')) return value % WHOLE_UNIT === 0n ? undefined : 'must be a whole number';
  const pageSize = isHugePages(resource) ? parseQuantity(resource.slice(HUGE_PAGES.length)) : undefined;
  if (!pageSize) return `unknown resource; ${suggest(resource, [...STANDARD, 'hugepages-2Mi', 'example.com/device'])}`;
  return value % pageSize === 0n ? undefined : 'must be a whole number of pages';
}

function mismatchIn(resource: string, { requests, limits }: Amounts): string | undefined {
  if (!requests || !limits || requests.value === limits.value) return undefined;
  if (isExact(resource)) return `must equal the request, ${requests.text}, as this resource cannot be overcommitted`;
  return requests.value > limits.value ? `must not be below the request, ${requests.text}` : undefined;
}
