import type { JsonObject } from '@kube-usher/admission-types';
import { decodeText, DocumentError } from '@kube-usher/documents';
import { runInThisContext } from 'node:vm';
import { transform } from 'sucrase';
import type { RunnerSource } from './runner.ts';

type Body = (exports: JsonObject, require: (name: string) => never) => Promise<void>;

/**
 * Runs a file's top level, and gives its exports. It becomes a function and not an ES module, because Node never frees
 * a module, and a server loads this one again at each change of its configuration. Lines keep their numbers.
 */
export async function evaluate(source: RunnerSource): Promise<JsonObject> {
  const { file, bytes } = source;
  const exports: JsonObject = {};
  try {
    const { code } = transform(decodeText(bytes).replace(/^#!/, '//'), {
      transforms: /\.m?ts$/.test(file) ? ['typescript', 'imports'] : ['imports'],
      disableESTransforms: true,
    });
    const body = runInThisContext(`(async (exports, require) => {${code}\n})`, { filename: file }) as Body;
    await body(exports, refuseImport);
    // A copy, or an export named `then` would pass for a promise.
    return { default: exports.default, validateSettings: exports.validateSettings };
  } catch (error) {
    const line = (error as { loc?: { line?: number } } | undefined)?.loc?.line ?? lineIn(file, error);
    throw scriptError(source, textOf(error).replace(/ \(\d+:\d+\)$/, ''), line);
  }
}

export function scriptError({ id, file }: RunnerSource, message: string, line?: number): DocumentError {
  return new DocumentError([{ file, line, message: `${id}: ${message}` }]);
}

/** The innermost line of `file` in an error's stack. */
export function lineIn(file: string, error: unknown): number | undefined {
  const stack = (error as Partial<Error> | undefined)?.stack;
  if (typeof stack !== 'string') return undefined;
  // A syntax error's place comes first, and any other error's in a frame.
  const frames = stack.split('\n').filter((line) => /^\s+at /.test(line) || line.startsWith(`${file}:`));
  const [, after] = frames.join('\n').split(`${file}:`);
  return after === undefined ? undefined : parseInt(after, 10) || undefined;
}

export function textOf(error: unknown): string {
  const message = typeof error === 'string' ? error : (error as Partial<Error> | undefined)?.message;
  return typeof message === 'string' ? message : 'a value that is not an Error was thrown';
}

function refuseImport(name: string): never {
  throw new Error(`it imports a value from "${name}"; a module is one file, and can use only "import type"`);
}
