import { DOCUMENT_FILE, DocumentError } from '@kube-usher/documents';
import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';

const MIB = 1024 * 1024;

export const LIMITS: Readonly<Record<'entries' | 'documentBytes' | 'referencedFileBytes', number>> = {
  /** Files and folders, at any depth. */
  entries: 10_000,
  /** All files of documents together. */
  documentBytes: 16 * MIB,
  /** Each file that a document names. */
  referencedFileBytes: 128 * MIB,
};

/** The link that the kubelet swaps to update all of a mounted ConfigMap at once. */
const DATA_LINK = '..data';

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file or folder',
  ENOTDIR: 'there is no such file or folder',
  EACCES: 'permission to read it is denied',
  ELOOP: 'its links form a loop',
};

export interface FolderFile {
  /** The path by which the user knows it. */
  readonly file: string;
  /** The path to read. */
  readonly source: string;
}

/** The files of documents under `root`, in order of path, each once. Throws `DocumentError`. */
export function listDocumentFiles(root: string, onEmptyFolder?: (folder: string) => void): FolderFile[] {
  const found: FolderFile[] = [];
  const seen = new Set<string>();
  let entries = 0;

  const visit = ({ file, source }: FolderFile): void => {
    if (++entries > LIMITS.entries) throw fileError(root, `it holds more than ${LIMITS.entries} files and folders`);
    const isDocument = file === root || DOCUMENT_FILE.test(file);
    if (!isDocument && !existsSync(source)) return;
    const isFolder = attempt(file, () => statSync(source).isDirectory());
    if (!isFolder && !isDocument) return;

    const real = attempt(file, () => realpathSync.native(source));
    if (seen.has(real)) return;
    seen.add(real);
    if (!isFolder) {
      found.push({ file, source });
      return;
    }
    const within = attempt(file, () => entriesOf({ file, source }));
    if (within.length === 0) onEmptyFolder?.(file);
    within.forEach(visit);
  };
  visit({ file: root, source: root });
  return found;
}

/** The kubelet adds and removes the visible links only after its swap, so `..data` says what a ConfigMap holds. */
function entriesOf({ file, source }: FolderFile): FolderFile[] {
  const names = readdirSync(source);
  const isMounted = names.includes(DATA_LINK);
  const mounted = new Set(isMounted ? readdirSync(join(source, DATA_LINK)) : []);
  const others = names.filter((name) => !mounted.has(name) && (!isMounted || existsSync(join(source, name))));
  return [...mounted, ...others]
    .filter((name) => !name.startsWith('.'))
    .sort()
    .map((name) => ({ file: join(file, name), source: join(source, mounted.has(name) ? DATA_LINK : '', name) }));
}

/** Throws an error that gives the cause alone. */
export function readBytes(path: string, maxBytes: number, tooLarge: string): Buffer {
  const stats = statSync(path);
  // Reading a pipe or a device might never end.
  if (!stats.isFile()) throw new Error('it is not a regular file');
  if (stats.size > maxBytes) throw new Error(tooLarge);
  return readFileSync(path);
}

/** Text that changes whenever the file does, or comes, or goes. */
export function stampOf(path: string): string {
  try {
    const { ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
    return [ino, size, mtimeNs, ctimeNs].join(':');
  } catch (error) {
    return causeOf(error);
  }
}

/** Text that changes with each swap of the folder's link, even one back to files that it had before. */
export function swapStampOf(folder: string): string {
  const links = statSync(folder).isDirectory() ? [join(folder, '.'), join(folder, DATA_LINK)] : [folder];
  return links
    .map((link) => lstatSync(link, { bigint: true, throwIfNoEntry: false }))
    .map((stats) => (stats?.isSymbolicLink() ? `${stats.ino}:${stats.ctimeNs}` : ''))
    .join();
}

export function attempt<T>(file: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw fileError(file, causeOf(error));
  }
}

export function causeOf(error: unknown): string {
  const { code = '', message } = error as NodeJS.ErrnoException;
  return CAUSES[code] ?? message;
}

export function fileError(file: string, message: string): DocumentError {
  return new DocumentError([{ file, message }]);
}

export function inMebibytes(bytes: number): string {
  return `${bytes / MIB} MiB`;
}
