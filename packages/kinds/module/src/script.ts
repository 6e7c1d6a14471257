import {
  allow,
  clone,
  deny,
  patch,
  type AdmissionRequest,
  type JsonObject,
  type ReviewContext,
} from '@kube-usher/admission-types';
import { errorAt } from '@kube-usher/documents';
import { evaluate, lineIn, scriptError, textOf } from './evaluate.ts';
import type { ModuleContext, ModuleHandler } from './handler.ts';
import { ModuleError } from './module-error.ts';
import type { Runner, RunnerSource } from './runner.ts';
import { readResult } from './script-result.ts';

const MAX_WAIT_SECONDS = 30;

/** Loads a TypeScript or JavaScript handler. Rejects with `DocumentError`. */
export async function loadScript(source: RunnerSource): Promise<Runner> {
  const { id, file, spec } = source;
  const seconds = spec.timeoutSeconds ?? MAX_WAIT_SECONDS;
  const exports = await within(evaluate(source), seconds, undefined, () =>
    scriptError(source, `it did not finish loading in ${seconds} s`),
  );
  if (typeof exports.default !== 'function') {
    throw scriptError(source, 'it has no handler; write "export default function (request, context) { ... }"', 1);
  }
  const handler = exports.default as ModuleHandler;
  const settings = freeze(clone(source.settings));
  try {
    await (exports.validateSettings as ((settings: JsonObject) => unknown) | undefined)?.(settings);
  } catch (error) {
    throw errorAt(source.source, ['spec', 'settings'], textOf(error));
  }

  const thrown = (error: unknown): ModuleError => {
    const line = lineIn(file, error);
    return new ModuleError(id, `it threw${line ? ` at ${spec.file}:${line}` : ''}`, textOf(error));
  };
  const late = (): ModuleError => new ModuleError(id, 'it had no answer before the deadline');

  async function call(request: AdmissionRequest, context: ReviewContext): Promise<unknown> {
    let result: unknown;
    try {
      result = handler(clone(request), contextOf(context, settings));
    } catch (error) {
      throw thrown(error);
    }
    if (typeof (result as Partial<Promise<unknown>> | undefined)?.then !== 'function') return result;
    const answer = Promise.resolve(result).catch((error: unknown) => Promise.reject(thrown(error)));
    return within(answer, seconds, context.signal, late);
  }

  return { run: async (request, context) => readResult(await call(request, context), request, source) };
}

function contextOf(context: ReviewContext, settings: JsonObject): ModuleContext {
  let namespace: ReviewContext['namespace'];
  return {
    settings,
    get signal() {
      return context.signal;
    },
    // The original belongs to a cache that every review shares.
    get namespace() {
      return (namespace ??= clone(context.namespace));
    },
    allow,
    deny,
    patch,
    mutate: (object, notes) => ({ ...notes, verdict: 'patched', object }),
  };
}

/** A handler that heeds the signal gets this long to answer with what it has. */
const GRACE_MS = 100;

function within<T>(work: Promise<T>, seconds: number, signal: AbortSignal | undefined, late: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(late());
    let timer = setTimeout(giveUp, seconds * 1000);
    const hurry = (): void => {
      clearTimeout(timer);
      timer = setTimeout(giveUp, GRACE_MS);
    };
    if (signal?.aborted) hurry();
    signal?.addEventListener('abort', hurry);
    void work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', hurry);
    });
  });
}

function freeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(value).forEach(freeze);
  return Object.freeze(value);
}
