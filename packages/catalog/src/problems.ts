// One document's mistake must not hide another's, so problems are collected and reported together.
import { DocumentError, type Problem } from '@kube-usher/documents';

/** The result of `work`, or undefined if it threw a `DocumentError`, whose problems are then added to the list. */
export function collectProblems<T>(problems: Problem[], work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof DocumentError)) throw error;
    for (const problem of error.problems) problems.push(problem);
    return undefined;
  }
}

/** Each once, in order of file and line. */
export function inOrder(problems: readonly Problem[]): Problem[] {
  const distinct = [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()];
  return distinct.sort((a, b) => (a.file === b.file ? (a.line ?? 0) - (b.line ?? 0) : a.file < b.file ? -1 : 1));
}
