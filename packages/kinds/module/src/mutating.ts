import { isEqual, type AdmissionRequest, type KubernetesObject, type Notes } from '@kube-usher/admission-types';
import { formatPath, podRule, type Engine, type EngineContext, type Mutation } from '@kube-usher/documents';
import { isMirrorPod, isPodRequest } from '@kube-usher/kubernetes';
import { createPatch } from '@kube-usher/patch-builder';
import { MatchConditionError } from '@kube-usher/rule-matching';
import { loadModules, missOf, type LoadedModule, type ModuleSources } from './load.ts';
import { joinNotes, notesOf } from './notes.ts';

/**
 * The engine runs first, and then each module on what the one before it left. If they changed anything the engine runs
 * once more, so that a container which a module adds gets its defaults too.
 */
export async function chainModules(engine: Engine<Mutation>, sources: ModuleSources): Promise<Engine<Mutation>> {
  const modules = await loadModules(sources, [podRule(['CREATE'])], engine.rules);

  async function review(given: AdmissionRequest, context: EngineContext): Promise<Mutation> {
    const first = await engine.review(given, context);
    if (first.verdict === 'denied') return first;
    const notes: Notes[] = [first];
    const denial = (message: string, reason: string, code?: number): Mutation => {
      const joined = joinNotes(notes);
      const events = joined.events.filter(({ event }) => event !== 'applied');
      return { verdict: 'denied', message, code, reason, ...joined, events };
    };

    const defaulted = first.verdict === 'patched' ? withObject(given, first.object) : given;
    let request = defaulted;
    let candidates = modules.candidates(request, context);
    for (let module = candidates[0]; module; module = nextAfter(module, candidates)) {
      const { id } = module;
      const miss = missOf(module, request, context);
      if (miss instanceof MatchConditionError) {
        notes.push(notesOf(id, {}, 'condition-failed'));
        return denial(`${id}: ${miss.message}`, 'condition-failed');
      }
      if (miss?.by === 'version') {
        notes.push({ ...notesOf(id, {}, 'other-version'), warnings: [`${id}: not applied, as ${miss.why}`] });
      }
      if (miss) continue;

      const decision = await module.runner.run(request, context);
      if (decision.denial) {
        notes.push(notesOf(id, decision, 'denied'));
        return denial(`${id}: ${decision.denial.message}`, 'module-denied', decision.denial.code);
      }
      const changed = decision.object && !isEqual(decision.object, request.object) ? decision.object : undefined;
      notes.push(notesOf(id, decision, changed && 'applied'));
      if (!changed) continue;
      explainChanges(id, request.object ?? {}, changed, context);
      request = withObject(request, changed);
      // A label that it set may select a later module.
      candidates = modules.candidates(request, context);
    }
    if (request === defaulted) return { ...first, ...joinNotes(notes) };

    const last = await engine.review(request, onlyFields(context));
    notes.push(last);
    if (last.verdict === 'denied') return denial(last.message, last.reason ?? 'module-denied', last.code);
    const object = last.verdict === 'patched' ? last.object : (request.object as KubernetesObject);
    const patch = createPatch(given.object ?? {}, object);
    return patch.length === 0
      ? { verdict: 'allowed', reason: 'nothing-absent', ...joinNotes(notes) }
      : { verdict: 'patched', patch, object, reason: 'module', ...joinNotes(notes) };
  }

  return {
    ...engine,
    rules: modules.rules,
    review(request, context) {
      if (!isPodRequest(request) || !request.object || !isMirrorPod(request.object)) return review(request, context);
      for (const { id } of sources.resources) {
        context.explain?.({ document: id, type: 'skipped', detail: 'a mirror Pod must not change' });
      }
      return engine.review(request, context);
    },
    close() {
      modules.close();
      engine.close?.();
    },
  };
}

function withObject(request: AdmissionRequest, object: KubernetesObject): AdmissionRequest {
  return { ...request, object } as AdmissionRequest;
}

function nextAfter({ name }: LoadedModule, candidates: readonly LoadedModule[]): LoadedModule | undefined {
  return candidates.find((candidate) => candidate.name > name);
}

function explainChanges(document: string, before: object, after: object, { explain }: EngineContext): void {
  if (!explain) return;
  for (const { path } of createPatch(before, after)) {
    const steps = path.split('/').slice(1);
    const keys = steps.map((step) =>
      /^\d+$/.test(step) ? Number(step) : step.replaceAll('~1', '/').replaceAll('~0', '~'),
    );
    explain({ document, type: 'field', detail: formatPath(keys) });
  }
}

/** The first pass has said which documents match. */
function onlyFields(context: EngineContext): EngineContext {
  const { explain } = context;
  return explain ? { ...context, explain: (step) => (step.type === 'field' ? explain(step) : undefined) } : context;
}
