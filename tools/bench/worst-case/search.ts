// Tries every shape on the engines in this process, to find those that are worth sending to the servers.
import { buildReply, parseReview, type Outcome } from '@kube-usher/admission-types';
import { compile } from '@kube-usher/catalog';
import { configurationFrom } from '@kube-usher/documents';
import type { Engine, Mutation } from '@kube-usher/engine';
import { requestFor, type Pod } from '@kube-usher/kubernetes';
import { contextFor } from '@kube-usher/testing';
import { variedReviews } from '../reviews.ts';
import type { App } from '../servers.ts';
import { COMBINED, NAMESPACE } from './configurations.ts';
import { FORMS, largestReview, type Form, type Pods } from './reviews.ts';
import type { Shape } from './shapes.ts';

export interface Trial {
  readonly app: App;
  readonly shape: Shape;
  readonly form: Form;
  readonly parsingMs: number;
  readonly totalMs: number;
  readonly answer: string;
}

const context = contextFor(NAMESPACE);
const engines = new Map<App, Engine>();
for (const { app, files } of COMBINED) {
  const compiled = await compile(configurationFrom(files() as Record<string, string>), [app], { previewsPods: true });
  engines.set(app, compiled.engines[app]);
}

const plain: Pod = variedReviews(1)[0]?.request.object ?? {};
const injection = (await engines.get('sidecar-injector')?.review(requestFor(plain), context)) as Mutation;
if (injection.verdict !== 'patched') throw new Error(`the usual Pod was not injected: ${JSON.stringify(injection)}`);
export const PODS: Pods = { plain, injected: injection.object };

function cpuMs(): number {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

export async function* search(shapes: readonly Shape[], bytes?: number): AsyncGenerator<Trial> {
  for (const shape of shapes) {
    for (const form of FORMS) {
      const text = largestReview(shape, form, PODS, bytes);
      const beforeParsing = cpuMs();
      const request = parseReview(text);
      const parsingMs = cpuMs() - beforeParsing;
      for (const app of form.apps) {
        const start = cpuMs();
        const outcome = (await engines.get(app)?.review(request, { ...context, parsingMs })) as Outcome;
        buildReply(request, outcome);
        const totalMs = parsingMs + cpuMs() - start;
        yield { app, shape, form, parsingMs, totalMs, answer: `${outcome.verdict} (${outcome.reason ?? ''})` };
      }
    }
  }
}
