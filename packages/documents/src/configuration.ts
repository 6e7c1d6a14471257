import { getField, isObject } from '@kube-usher/admission-types';
import * as z from 'zod';
import { checkDocument } from './check.ts';
import { DocumentError, errorAt, type SourceDocument } from './document.ts';
import { nameSchema } from './names.ts';
import { suggest } from './suggest.ts';
import { parseDocuments } from './yaml.ts';

export const API_GROUP = 'kube-usher.dev';
export const API_VERSION = `${API_GROUP}/v1`;

/** One folder can serve every app, so each app knows the others' kinds by name. */
export const KINDS: readonly string[] = ['Sidecar', 'Defaults', 'Policy', 'Exception', 'Module'];

/** The files that hold documents. Others, such as templates, are read only when a document names them. */
export const DOCUMENT_FILE = /\.(?:ya?ml|json)$/i;

export interface ReferencedFile {
  /** Its name for error messages. */
  readonly file: string;
  readonly bytes: Uint8Array;
}

/** All that an engine is compiled from. */
export interface Configuration {
  /** Every document, of any API group, with each `List` flattened. */
  readonly documents: readonly SourceDocument[];
  /** Reads a file that a document names, relative to that document's own. Throws an error that says why it cannot. */
  readFile(from: SourceDocument, name: string): ReferencedFile;
}

/** A document of one of our kinds, checked. */
export interface Resource<Spec> {
  /** `Kind/name`, as messages and metrics give it. */
  readonly id: string;
  readonly name: string;
  readonly spec: Spec;
  readonly source: SourceDocument;
}

/** Checks that each document says what it is, and that those of our API group are of a known kind. */
export function createConfiguration(
  sources: readonly SourceDocument[],
  readFile: Configuration['readFile'],
): Configuration {
  const documents = sources.filter((source) => !isForOtherTool(source)).flatMap(flattenList);
  documents.forEach(checkKind);
  return { documents, readFile };
}

/** A configuration from text, by file name, for programs and tests that have no folder. */
export function configurationFrom(files: Readonly<Record<string, string>>): Configuration {
  const sources = Object.entries(files).flatMap(([file, text]) =>
    DOCUMENT_FILE.test(file) ? parseDocuments(text, file) : [],
  );
  return createConfiguration(sources, (_from, file) => {
    if (!Object.hasOwn(files, file)) throw new Error(`there is no file ${file}`);
    return { file, bytes: new TextEncoder().encode(files[file]) };
  });
}

/** The items of a `List`, as `kubectl get` prints one, or else the document itself. */
export function flattenList(document: SourceDocument): SourceDocument[] {
  const kind = getField(document.value, 'kind');
  const items = getField(document.value, 'items');
  if (typeof kind !== 'string' || !kind.endsWith('List')) return [document];
  if (!Array.isArray(items)) return items === null || (kind === 'List' && items === undefined) ? [] : [document];
  // In the API server's own answer, such as a PodList, the items do not say what they are.
  const type = { apiVersion: getField(document.value, 'apiVersion'), kind: kind.slice(0, -'List'.length) };
  return items.flatMap((item: unknown, index) =>
    flattenList({
      file: document.file,
      value: type.kind !== '' && isObject(item) && item.kind === undefined ? { ...type, ...item } : item,
      lineOf: (path) => document.lineOf(['items', index, ...path]),
    }),
  );
}

export function documentsOf(configuration: Configuration, apiVersion: string, kind: string): SourceDocument[] {
  return configuration.documents.filter(
    ({ value }) => getField(value, 'apiVersion') === apiVersion && getField(value, 'kind') === kind,
  );
}

/** The schema of a whole document of one of our kinds. */
export function kindSchema<Spec extends z.ZodType>(kind: string, spec: Spec): KindSchema<z.output<Spec>> {
  const metadata = z.strictObject({
    name: nameSchema.describe('Documents apply in order of name.'),
    namespace: z.string().optional().describe('Ignored. Select namespaces with spec.match.'),
    labels: z.record(z.string(), z.string()).optional().describe('For your own tools. They reach no Pod.'),
    annotations: z.record(z.string(), z.string()).optional().describe('For your own tools. They reach no Pod.'),
  });
  const schema = z.strictObject({
    apiVersion: z.literal(API_VERSION).describe('The API group and version.'),
    kind: z.literal(kind).describe('What the document is.'),
    metadata: metadata.describe('Names the document.'),
    spec: spec.describe(`What this ${kind} document does.`),
  });
  return { kind, schema: schema as unknown as KindSchema<z.output<Spec>>['schema'] };
}

export interface KindSchema<Spec> {
  readonly kind: string;
  readonly schema: z.ZodType<{ metadata: { name: string }; spec: Spec }>;
}

/** The documents of one kind, checked, in order of name. Throws a `DocumentError` with the problems of them all. */
export function readKind<Spec>(configuration: Configuration, kind: KindSchema<Spec>): Resource<Spec>[] {
  return readDocuments(documentsOf(configuration, API_VERSION, kind.kind), kind);
}

/** As `readKind`, for documents of any API group. */
export function readDocuments<Spec>(
  sources: readonly SourceDocument[],
  { kind, schema }: KindSchema<Spec>,
): Resource<Spec>[] {
  const seen = new Map<string, SourceDocument>();
  const resources = mapDocuments(sources, (source) => {
    const { metadata, spec } = checkDocument(source, schema);
    const twin = seen.get(metadata.name);
    if (twin) throw errorAt(source, ['metadata', 'name'], `is also defined at ${twin.file}:${twin.lineOf([])}`);
    seen.set(metadata.name, source);
    return { id: `${kind}/${metadata.name}`, name: metadata.name, spec, source };
  });
  return resources.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** `items.map(compile)` that goes on past a `DocumentError`, so that the user learns of every problem at once. */
export function mapDocuments<T, R>(items: readonly T[], compile: (item: T) => R): R[] {
  const errors: DocumentError[] = [];
  const results = items.flatMap((item) => {
    try {
      return [compile(item)];
    } catch (error) {
      if (!(error instanceof DocumentError)) throw error;
      errors.push(error);
      return [];
    }
  });
  if (errors.length > 0) throw new DocumentError(errors.flatMap((error) => error.problems));
  return results;
}

/** Published policies come with kustomization files, and with lists of test cases or patches. None has a kind. */
function isForOtherTool({ file, value }: SourceDocument): boolean {
  const hasKind = (entry: unknown): boolean => (getField(entry, 'kind') ?? getField(entry, 'apiVersion')) !== undefined;
  if (Array.isArray(value)) return !value.some(hasKind);
  return /(?:^|[\\/])kustomization\.ya?ml$/.test(file) && !hasKind(value);
}

function checkKind(document: SourceDocument): void {
  const { apiVersion, kind } = isObject(document.value) ? document.value : {};
  if (typeof apiVersion !== 'string' || typeof kind !== 'string') {
    throw errorAt(document, [], 'a document needs apiVersion and kind. If this is a template, end its name in .hbs');
  }
  // A slip in our own group's name would otherwise pass for another group, and the document would do nothing.
  const isOurs = /^kube.?usher\b/i.test(apiVersion);
  if ((isOurs || (KINDS.includes(kind) && !apiVersion.includes('/'))) && apiVersion !== API_VERSION) {
    throw errorAt(document, ['apiVersion'], `must be ${API_VERSION}`);
  }
  if (isOurs && !KINDS.includes(kind)) throw errorAt(document, ['kind'], `unknown kind; ${suggest(kind, KINDS)}`);
}
