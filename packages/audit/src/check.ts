import { compileDefaults, inspectDefaults } from '@kube-usher/kind-defaults';
import { DocumentError, type Configuration, type Problem } from '@kube-usher/documents';
import { compileInjector, type Injector } from '@kube-usher/kind-sidecar';
import { compileValidator, type PolicySummary } from '@kube-usher/kind-policy';
import { unboundPolicies, uncoveredScales } from './policy-gaps.ts';
import { trialRender, type Sample } from './trial-render.ts';

export interface Checked {
  /** What loads, and is a mistake all the same. In order of file and line. */
  readonly problems: readonly Problem[];
  /** What could not be checked. */
  readonly notes: readonly string[];
}

/** `samples` are the Pods for which each template is rendered. The default is a plain Deployment's. */
export function checkConfiguration(
  configuration: Configuration,
  compiled: { readonly injector: Injector; readonly policies: readonly PolicySummary[] },
  samples: readonly Sample[] = [],
): Checked {
  const defaults = inspectDefaults(configuration);
  const trials = compiled.injector.sidecars.map((sidecar) => trialRender(sidecar, configuration, defaults, samples));
  const all = [
    ...compiled.injector.strayFields,
    ...defaults.flatMap(({ problems }) => problems),
    ...trials.flatMap(({ problems }) => problems),
    ...uncoveredScales(compiled.policies),
    ...unboundPolicies(configuration),
  ];
  return { problems: inOrder(all), notes: trials.flatMap(({ notes }) => notes) };
}

/** What keeps any of the three servers from loading, so that the user learns of it all at once. */
export function compileErrors(configuration: Configuration): Problem[] {
  const compilers = [compileInjector, compileDefaults, () => compileValidator(configuration, { now: Date.now })];
  const problems = compilers.flatMap((compile) => {
    try {
      compile(configuration);
      return [];
    } catch (error) {
      if (!(error instanceof DocumentError)) throw error;
      return error.problems;
    }
  });
  return inOrder(problems);
}

function inOrder(problems: readonly Problem[]): Problem[] {
  const distinct = [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()];
  return distinct.sort((a, b) => (a.file === b.file ? (a.line ?? 0) - (b.line ?? 0) : a.file < b.file ? -1 : 1));
}
