import { getField, type AdmissionRequest, type JsonObject } from '@kube-usher/admission-types';
import {
  compileDocumentMatch,
  errorAt,
  mapDocuments,
  type Configuration,
  type DocumentMatch,
  type EngineContext,
  type ReferencedFile,
  type Resource,
} from '@kube-usher/documents';
import { indexMatches, MatchConditionError, type Miss, type Rule } from '@kube-usher/rule-matching';
import type { ModuleOptions } from './module-error.ts';
import type { Runner, RunnerSource } from './runner.ts';
import type { ModuleSpec } from './schema.ts';

export interface ModuleSources {
  readonly resources: readonly Resource<ModuleSpec>[];
  readonly configuration: Configuration;
  readonly options: ModuleOptions;
}

export interface LoadedModule extends Resource<ModuleSpec>, DocumentMatch {
  readonly runner: Runner;
}

export interface ModuleSet {
  /** The engine's own and the modules'. */
  readonly rules: readonly Rule[];
  /** In order of name. With `explain`, all of them, so that each can say why it is skipped. */
  candidates(request: AdmissionRequest, context: EngineContext): readonly LoadedModule[];
  close(): void;
}

/** Rejects with a `DocumentError` that lists the problems of all the modules, and then leaves none running. */
export async function loadModules(
  sources: ModuleSources,
  defaultRules: readonly Rule[],
  engineRules: readonly Rule[],
): Promise<ModuleSet> {
  const results = await Promise.allSettled(sources.resources.map((one) => loadModule(one, sources, defaultRules)));
  const modules = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  const close = (): void => modules.forEach(({ runner }) => runner.close?.());
  if (modules.length < results.length) close();
  mapDocuments(results, (result) => {
    if (result.status === 'rejected') throw result.reason;
  });

  const rules = [...engineRules, ...modules.flatMap(({ match }) => match.rules)];
  const find = indexMatches(modules, ({ match }) => match);
  return {
    rules: [...new Map(rules.map((rule) => [JSON.stringify(rule), rule])).values()],
    candidates: (request, { namespace, explain }) => (explain ? modules : find(request, namespace)),
    close,
  };
}

/** Why a module does not apply, or undefined when it does. Tells `explain`. */
export function missOf(
  module: LoadedModule,
  request: AdmissionRequest,
  { namespace, explain }: EngineContext,
): Miss | MatchConditionError | undefined {
  try {
    const miss = module.missOf(request, namespace);
    explain?.({ document: module.id, type: miss ? 'skipped' : 'matched', detail: miss?.why ?? 'its match holds' });
    return miss;
  } catch (error) {
    if (!(error instanceof MatchConditionError)) throw error;
    explain?.({ document: module.id, type: 'skipped', detail: error.message });
    return error;
  }
}

async function loadModule(
  resource: Resource<ModuleSpec>,
  { configuration, options }: ModuleSources,
  defaultRules: readonly Rule[],
): Promise<LoadedModule> {
  const { source, spec } = resource;
  const match = compileDocumentMatch(source, spec.match, defaultRules);
  // The checked document has lost its nulls, and in settings they may mean something.
  const settings = (getField(getField(source.value, 'spec'), 'settings') ?? {}) as JsonObject;
  const from: RunnerSource = { ...resource, ...readFile(resource, configuration), settings, options };
  const runner = spec.file.endsWith('.wasm')
    ? await (await import('./kubewarden.ts')).loadPolicy(from)
    : await (await import('./script.ts')).loadScript(from);
  return { ...resource, ...match, runner };
}

function readFile({ source, spec }: Resource<ModuleSpec>, configuration: Configuration): ReferencedFile {
  try {
    return configuration.readFile(source, spec.file);
  } catch (error) {
    throw errorAt(source, ['spec', 'file'], (error as Error).message);
  }
}
