// A failed `command > file`, a full disk or a crash leaves a file empty, and that must not pass for "no policies".
import { DocumentError, type Problem } from '@kube-usher/documents';
import { join, sep } from 'node:path';

/** NUL, white space, and the bytes of a byte order mark. No other text consists of these alone. */
const BLANK_BYTES = new Set([0x00, 0x09, 0x0a, 0x0d, 0x20, 0xef, 0xbb, 0xbf, 0xfe, 0xff]);

const REMEDY = 'Restore it, delete it, or write a comment in it to mean that it holds nothing';

/** What the files of one reading held. */
export interface Contents {
  readonly withDocuments: readonly string[];
  /** Those that hold nothing, not even a comment. */
  readonly empty: readonly string[];
  readonly emptyFolders: readonly string[];
  readonly fileCount: number;
}

export function isBlank(bytes: Uint8Array): boolean {
  return bytes.every((byte) => BLANK_BYTES.has(byte));
}

export function emptyFileProblem(file: string): Problem {
  return { file, message: `it is empty. ${REMEDY}` };
}

/** Throws `DocumentError` if documents that were in force have gone in a way that looks like an accident. */
export function checkNothingLost(folder: string, before: Contents, now: Contents): void {
  const had = new Set(before.withDocuments);
  const hadDocuments = (subfolder: string): boolean =>
    before.withDocuments.some((file) => file.startsWith(join(subfolder, sep)));
  const problems: Problem[] = now.empty
    .filter((file) => had.has(file))
    .map((file) => ({ file, message: `it had documents, and is empty. ${REMEDY}` }));

  if (had.size > 0 && now.fileCount === 0) {
    const message = 'it had documents, and has no file of them left. To mean that, leave a file with only a comment';
    problems.push({ file: folder, message });
  } else {
    for (const file of now.emptyFolders.filter(hadDocuments)) {
      problems.push({ file, message: 'it had documents, and is empty. To mean that, delete the folder too' });
    }
  }
  if (problems.length > 0) throw new DocumentError(problems);
}
