import { getField, isEqual, type AdmissionRequest, type Notes } from '@kube-usher/admission-types';
import type { Engine, EngineContext } from '@kube-usher/documents';
import { DEFAULT_RULES, type Validation, type Violation } from '@kube-usher/kind-policy';
import { createPatch } from '@kube-usher/patch-builder';
import { compileRules, MatchConditionError } from '@kube-usher/rule-matching';
import { loadModules, missOf, type LoadedModule, type ModuleSources } from './load.ts';
import { ModuleError } from './module-error.ts';
import { joinNotes, notesOf } from './notes.ts';
import type { Decision } from './runner.ts';

/** What one module holds against a request. */
interface Ruling {
  readonly notes: Notes;
  readonly violation?: Violation;
  /** The violation stands for a check that could not be evaluated. */
  readonly isError?: boolean;
  readonly code?: number | undefined;
  readonly failure?: ModuleError;
}

const MAX_NAMED_PATHS = 5;

/** Runs the modules side by side, and joins what they find with what the engine does. */
export async function joinModules(engine: Engine<Validation>, sources: ModuleSources): Promise<Engine<Validation>> {
  const modules = await loadModules(sources, DEFAULT_RULES, engine.rules);
  const enforced = compileRules(modules.rules);

  function rule(module: LoadedModule, request: AdmissionRequest, context: EngineContext): Promise<Ruling>[] {
    const miss = missOf(module, request, context);
    if (!miss) return [hear(module, request, context)];
    if (miss instanceof MatchConditionError) return [Promise.resolve(errorOf(module, 'match', miss.message))];
    // Unless the API server sends it again, converted, another version would be a way round the module.
    if (miss.by !== 'version' || enforced(request) === 'other-version') return [];
    const message = `${miss.why}; send the object in a version that they name, or add this one to them`;
    return [Promise.resolve(errorOf(module, 'match', message))];
  }

  return {
    rules: modules.rules,
    review(request, context) {
      const own = engine.review(request, context);
      const rulings = modules.candidates(request, context).flatMap((module) => rule(module, request, context));
      if (rulings.length === 0) return own;
      return Promise.all([own, Promise.all(rulings)]).then(([validation, all]) => join(validation, all));
    },
    close() {
      modules.close();
      engine.close?.();
    },
  };
}

async function hear(module: LoadedModule, request: AdmissionRequest, context: EngineContext): Promise<Ruling> {
  try {
    const decision = await module.runner.run(request, context);
    const denial = denialOf(decision, request);
    if (!denial || (await isOld(denial.message, module, request, context)))
      return { notes: notesOf(module.id, decision) };
    const violation = violationOf(module, 'module', denial.message);
    return { notes: notesOf(module.id, decision, 'denied'), violation, code: denial.code };
  } catch (error) {
    if (!(error instanceof ModuleError)) throw error;
    return { ...errorOf(module, 'module', error.message), failure: error };
  }
}

/** As in Kubewarden, a policy that may not mutate refuses an object that it would have changed. */
function denialOf({ denial, object }: Decision, request: AdmissionRequest): Decision['denial'] {
  if (denial || !object) return denial;
  const paths = createPatch(request.object ?? {}, object).map(({ path }) => path);
  if (paths.length === 0) return undefined;
  const named = paths.slice(0, MAX_NAMED_PATHS).join(', ') + (paths.length > MAX_NAMED_PATHS ? ' and more' : '');
  return { message: `it would change ${named}, and the Module is not mutating` };
}

/**
 * Under the default rules, a Pod from before the module can still lose its finalizer: an update passes when it leaves
 * the spec alone, and the old Pod gets the very same denial.
 */
async function isOld(
  message: string,
  { spec, runner }: LoadedModule,
  request: AdmissionRequest,
  context: EngineContext,
): Promise<boolean> {
  if (spec.match?.rules || request.operation !== 'UPDATE') return false;
  if (!isEqual(getField(request.object, 'spec'), getField(request.oldObject, 'spec'))) return false;
  const unchanged = { ...request, object: request.oldObject, dryRun: true };
  const decision = await runner.run(unchanged, context).catch((): Decision => ({}));
  return denialOf(decision, unchanged)?.message === message;
}

function violationOf({ name, id }: LoadedModule, check: string, message: string): Violation {
  return { policy: name, document: id, check, message, action: 'Deny' };
}

function errorOf(module: LoadedModule, check: string, message: string): Ruling {
  return { notes: notesOf(module.id, {}, 'error'), violation: violationOf(module, check, message), isError: true };
}

function join(own: Validation, rulings: readonly Ruling[]): Validation {
  const notes = joinNotes([own, ...rulings.map((ruling) => ruling.notes)]);
  const against = rulings.filter((ruling) => ruling.violation);
  if (against.length === 0) return { ...own, ...notes };
  // A failure leaves the verdict to the failurePolicy, unless it is a denial anyway.
  const failure = against[0]?.failure;
  if (failure && own.verdict === 'allowed' && against.every((ruling) => ruling.failure)) throw failure;

  const found = (isError: boolean): Violation[] =>
    against.flatMap((ruling) => (ruling.violation && (ruling.isError ?? false) === isError ? [ruling.violation] : []));
  const codes = [...(own.verdict === 'denied' ? [own] : []), ...against].map(({ code }) => code ?? 403);
  return {
    ...own,
    ...notes,
    verdict: 'denied',
    message: listProblems(own.verdict === 'denied' ? own.message : undefined, against.map(lineOf)),
    code: codes.every((code) => code === codes[0]) ? codes[0] : 403,
    reason: found(false).length > 0 ? 'violation' : own.verdict === 'denied' ? own.reason : 'policy-error',
    violations: [...own.violations, ...found(false)],
    errors: [...own.errors, ...found(true)],
  };
}

function lineOf({ violation, isError, failure }: Ruling): string {
  const { document, check, message } = violation as Violation;
  if (failure) return message;
  return isError ? `${document} [${check}] could not be evaluated: ${message}` : `${document}: ${message}`;
}

/** Continues the validator's own list, which is one line, or a count and then the lines. */
function listProblems(earlier: string | undefined, lines: readonly string[]): string {
  const [heading = '', listed = '1'] = /^(\d+) problems:\n- /.exec(earlier ?? '') ?? [];
  const all = earlier === undefined ? lines : [earlier.slice(heading.length), ...lines];
  const count = lines.length + (earlier === undefined ? 0 : Number(listed));
  return count === 1 ? all.join() : [`${count} problems:`, ...all].join('\n- ');
}
