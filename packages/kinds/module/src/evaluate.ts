import type { JsonObject } from '@kube-usher/admission-types';
import { runInThisContext } from 'node:vm';
import type { Script } from './script-protocol.ts';

type Body = (exports: JsonObject, require: (name: string) => never) => Promise<void>;

/** Runs a script's top level, and gives its exports. */
export async function evaluate({ file, code }: Script): Promise<JsonObject> {
  const exports: JsonObject = {};
  const body = runInThisContext(`(async (exports, require) => {${code}\n})`, { filename: file }) as Body;
  await body(exports, refuseImport);
  // A copy, or an export named `then` would pass for a promise.
  return { default: exports.default, validateSettings: exports.validateSettings };
}

/** The innermost line of `file` in an error's stack. */
export function lineIn(file: string, error: unknown): number | undefined {
  const stack = fieldOf(error, 'stack');
  if (typeof stack !== 'string') return undefined;
  // A syntax error's place comes first, and any other error's in a frame.
  const frames = stack.split('\n').filter((line) => /^\s+at /.test(line) || line.startsWith(`${file}:`));
  const [, after] = frames.join('\n').split(`${file}:`);
  return after === undefined ? undefined : parseInt(after, 10) || undefined;
}

export function textOf(error: unknown): string {
  const message = typeof error === 'string' ? error : fieldOf(error, 'message');
  return typeof message === 'string' ? message : 'a value that is not an Error was thrown';
}

/** A script can throw anything, even an object whose getters throw. */
function fieldOf(error: unknown, field: keyof Error): unknown {
  try {
    return (error as Partial<Error> | undefined)?.[field];
  } catch {
    return undefined;
  }
}

function refuseImport(name: string): never {
  throw new Error(`it imports a value from "${name}"; a module is one file, and can use only "import type"`);
}
