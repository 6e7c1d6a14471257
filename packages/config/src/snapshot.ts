import {
  API_VERSION,
  createConfiguration,
  decodeText,
  DocumentError,
  mapDocuments,
  parseDocuments,
  type Configuration,
  type SourceDocument,
} from '@kube-usher/documents';
import { createHash } from 'node:crypto';
import { dirname, isAbsolute, join, relative } from 'node:path';
import {
  attempt,
  causeOf,
  fileError,
  inMebibytes,
  LIMITS,
  listDocumentFiles,
  readBytes,
  stampOf,
  swapStampOf,
} from './files.ts';

/** A folder that changes under this many reads in a row is not being updated but churned. */
export const MAX_READS = 10;

/** One reading of a folder, which remembers the state of every file that it touched. */
export interface Snapshot {
  /** Throws `DocumentError`. */
  read(): Configuration;
  /** The present state of those files, or undefined while it is the one that was read. */
  change(): string | undefined;
  /** Of the names and contents read so far. Replicas with the same files have the same one. */
  digest(): string;
}

/** Reads the documents in a folder and its subfolders, or in one file. Throws `DocumentError`. */
export function readConfiguration(folder: string): Configuration {
  for (let reads = 0; reads < MAX_READS; reads++) {
    const snapshot = takeSnapshot(folder);
    try {
      const configuration = snapshot.read();
      if (snapshot.change() === undefined) return configuration;
    } catch (error) {
      if (snapshot.change() === undefined) throw error;
    }
  }
  throw keepsChanging(folder);
}

export function keepsChanging(folder: string): Error {
  return fileError(folder, 'its files keep changing while they are read');
}

export function takeSnapshot(folder: string): Snapshot {
  const folderStamp = stampFolder(folder);
  const stamps = new Map<string, string>();
  const hash = createHash('sha256');

  const readStamped = (file: string, source: string, maxBytes: number, tooLarge: string): Buffer => {
    if (!stamps.has(file)) stamps.set(file, stampOf(source));
    const bytes = readBytes(source, maxBytes, tooLarge);
    hash.update(`${relative(folder, file)}\0${bytes.length}\0`).update(bytes);
    return bytes;
  };

  const referenced = new Set<string>();
  const readFile: Configuration['readFile'] = (from, name) => {
    const file = isAbsolute(name) ? name : join(dirname(from.file), name);
    const limit = LIMITS.referencedFileBytes;
    referenced.add(file);
    try {
      const bytes = readStamped(file, file, limit, `it is larger than ${inMebibytes(limit)}`);
      // After a swap, this would be the new template of an old document.
      if (stamps.get(from.file) !== stampOf(from.file)) throw new Error('the folder changed while it was being read');
      return { file, bytes };
    } catch (cause) {
      throw new Error(`cannot read ${file}: ${causeOf(cause)}`, { cause });
    }
  };

  return {
    read() {
      let room = LIMITS.documentBytes;
      const tooLarge = `the documents are larger than ${inMebibytes(room)} in all`;
      const texts = listDocumentFiles(folder).map(({ file, source }) => {
        const bytes = attempt(file, () => readStamped(file, source, room, tooLarge));
        room -= bytes.length;
        return { file, text: attempt(file, () => decodeText(bytes)) };
      });
      return createConfiguration(mapDocuments(texts, parseFile).flat(), readFile);
    },
    change() {
      const files = [...referenced];
      const then = [folderStamp, ...files.map((file) => stamps.get(file))].join('\n');
      const now = [stampFolder(folder), ...files.map(stampOf)].join('\n');
      return now === then ? undefined : now;
    },
    digest: () => hash.copy().digest('hex').slice(0, 12),
  };
}

function stampFolder(folder: string): string {
  try {
    const files = listDocumentFiles(folder).map(({ file, source }) => `${file} ${stampOf(source)}`);
    return [...files, swapStampOf(folder)].join('\n');
  } catch (error) {
    return causeOf(error);
  }
}

function parseFile({ file, text }: { file: string; text: string }): SourceDocument[] {
  try {
    return parseDocuments(text, file);
  } catch (error) {
    if (!(error instanceof DocumentError) || !text.includes('{{') || text.includes(API_VERSION)) throw error;
    const hint = 'If this is a template, end its name in .hbs';
    throw new DocumentError(error.problems.map((problem) => ({ ...problem, message: `${problem.message}. ${hint}` })));
  }
}
