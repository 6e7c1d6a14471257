import { allow, type AdmissionRequest } from '@kube-usher/admission-types';
import type { Configuration, Engine, EngineContext, Mutation } from '@kube-usher/documents';
import { isMirrorPod, isPodRequest } from '@kube-usher/kubernetes';
import { indexMatches, type Rule } from '@kube-usher/rule-matching';
import { EPHEMERAL_CONTAINERS, readDefaults, type Defaults } from './document.ts';
import { limitRangesIn, type LimitRangeLookup } from './limit-ranges.ts';
import { explainAll, outcomeOf, type Trial } from './outcome.ts';
import type { DigestAnswer, DigestLookup } from './pinning.ts';
import { settle, type Task, type WriteRequest } from './settle.ts';

export interface DefaultingLookups {
  /** Without it, images are left unpinned. */
  readonly digestOf?: DigestLookup | undefined;
  /** Without it, the configuration's own `LimitRange` documents are used. */
  readonly limitRangesOf?: LimitRangeLookup | undefined;
}

/** Far more than any real Pod has, and few enough that one Pod cannot flood a registry through us. */
const MAX_LOOKUPS = 200;

/** Compiles the configuration's `Defaults` documents. Throws a `DocumentError` that lists their mistakes. */
export function compileDefaults(configuration: Configuration, lookups: DefaultingLookups = {}): Engine<Mutation> {
  const documents = readDefaults(configuration);
  const applied = documents.filter(({ isShadow }) => !isShadow);
  const shadows = documents.filter(({ isShadow }) => isShadow);
  const findApplied = indexMatches(applied, ({ match }) => match);
  const findShadows = indexMatches(shadows, ({ match }) => match);
  const limitRangesOf = lookups.limitRangesOf ?? limitRangesIn(configuration);

  function review(request: WriteRequest, context: EngineContext): Mutation | Promise<Mutation> {
    const { namespace, explain } = context;
    const waits: Promise<unknown>[] = [];
    const task: Task = {
      request,
      namespace,
      candidatesFor: explain ? () => applied : (current) => findApplied(current, namespace),
      limitRangesOf,
      digestOf: lookups.digestOf && askingOnce(lookups.digestOf, context, waits),
      keepsSteps: explain !== undefined,
    };

    // The work is synchronous. When it finds that a digest is missing, it is done again once that has come.
    const decide = (): Mutation | Promise<Mutation> => {
      const result = settle(task);
      let trials: Trial[] = [];
      if (shadows.length > 0) {
        const candidates = explain ? shadows : findShadows({ ...request, object: result.object }, namespace);
        trials = candidates.map((document) => tryOut(document, task));
      }
      if (waits.length > 0) return Promise.all(waits.splice(0)).then(decide);
      if (explain) explainAll(explain, result, trials);
      return outcomeOf(request, result, trials);
    };
    return decide();
  }

  return {
    rules: rulesOf(applied),
    advisoryRules: rulesOf(shadows),
    ignoresManagedFields: documents.every(({ match }) => !match.matchConditions),
    review(request, context) {
      const untouched = whyUntouched(request);
      if (!untouched) return review(request as WriteRequest, context);
      for (const { id } of documents) context.explain?.({ document: id, type: 'skipped', detail: untouched.why });
      return allow({ reason: untouched.reason });
    },
  };
}

/** Whether any document has a default request or limit. Nothing else depends on LimitRanges. */
export function needsLimitRanges(configuration: Configuration): boolean {
  return readDefaults(configuration).some(({ pod }) => pod.containers.some(({ resources }) => resources.size > 0));
}

function whyUntouched(request: AdmissionRequest): { reason: string; why: string } | undefined {
  const isPod = isPodRequest(request);
  if (request.operation !== 'CREATE' && request.operation !== 'UPDATE') {
    return { reason: 'no-match', why: `${request.operation} writes no object` };
  }
  if (request.subResource && !(isPod && request.subResource === EPHEMERAL_CONTAINERS)) {
    return { reason: 'no-match', why: 'a subresource gets no defaults' };
  }
  return isPod && isMirrorPod(request.object)
    ? { reason: 'mirror-pod', why: 'a mirror Pod must not change' }
    : undefined;
}

function tryOut(document: Defaults, task: Task): Trial {
  const candidatesFor: Task['candidatesFor'] = (request) =>
    [...task.candidatesFor(request), document].sort((a, b) => a.position - b.position);
  return { document, result: settle({ ...task, candidatesFor, keepsSteps: true }) };
}

/** Keeps a review's answers, so that all its containers of one tag get one digest. */
function askingOnce(lookUp: DigestLookup, context: EngineContext, waits: Promise<unknown>[]): Task['digestOf'] {
  let known: Map<string, DigestAnswer | undefined> | undefined;
  return (query, { id }) => {
    const answers = (known ??= new Map<string, DigestAnswer | undefined>());
    const key = `${id} ${query.registry}/${query.repository}:${query.tag} ${query.pullSecrets?.names.join() ?? ''}`;
    if (answers.has(key)) return answers.get(key);
    if (answers.size >= MAX_LOOKUPS) return { failure: `the Pod has more than ${MAX_LOOKUPS} different images` };
    const answer = lookUp(query, context);
    if ('then' in answer) waits.push(answer.then((value) => answers.set(key, value)));
    const ready = 'then' in answer ? undefined : answer;
    answers.set(key, ready);
    return ready;
  };
}

function rulesOf(documents: readonly Defaults[]): Rule[] {
  const rules = documents.flatMap(({ match }) => match.rules);
  return [...new Map(rules.map((rule) => [JSON.stringify(rule), rule])).values()];
}
