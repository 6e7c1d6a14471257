import { toJson } from '@kube-usher/admission-types';
import { LRUCache } from 'lru-cache';
import { hash } from 'node:crypto';
import { compileBuilder, type Builder } from './builder.ts';
import type { Variables } from './expression.ts';
import type { Shape, StrayField } from './job.ts';
import { compileProgram, type Output } from './program.ts';
import { parseSkeleton } from './skeleton.ts';
import { parseTemplate } from './syntax.ts';
import { planTrials, type Assumption } from './trials.ts';

export interface TemplateOptions extends Shape {
  readonly variables: Variables;
}

export interface Rendering {
  /** It shares its constant parts with other renderings, so it must not be changed. */
  readonly value: unknown;
  /** A short text that differs whenever `value` does. */
  readonly fingerprint: string;
}

export interface Template {
  /** Throws `TemplateValueError` for a value at fault, and `TemplateError` for a mistake that no trial showed. */
  render(view: object): Rendering;
  /** Fields that would do nothing, such as those that this Kubernetes version's API server drops without a word. */
  readonly strayFields: readonly StrayField[];
}

/** Bounds on the builders kept for one template: their number, and the length of the text that they came from. */
const CACHE = { max: 512, maxSize: 1 << 20 };

/** Throws `TemplateError`, also for what shows when each branch is tried with no values. */
export function compileTemplate(source: string, { variables, ...shape }: TemplateOptions): Template {
  const program = compileProgram(parseTemplate(source), { variables });
  const run = (view: object, assume?: Assumption): Output => {
    const output: Output = { pieces: [], values: [], route: '', assume };
    program.run({ context: view, root: view }, output);
    return output;
  };

  const strays = planTrials(program.branches).flatMap(
    (assume) => compileBuilder(parseSkeleton(run({}, assume).pieces), shape, true).strays,
  );
  const builders = new LRUCache<string, Pick<Builder, 'build' | 'used'> & { digest: string }>(CACHE);

  return {
    strayFields: strays.filter(({ line }, at) => strays.findIndex((other) => other.line === line) === at),
    render(view) {
      const { pieces, values, route } = run(view);
      let builder = builders.get(route);
      if (!builder) {
        const skeleton = parseSkeleton(pieces);
        const { build, used, signature } = compileBuilder(skeleton, shape, false);
        builder = { build, used, digest: hash('sha256', signature, 'base64url') };
        builders.set(route, builder, { size: skeleton.length + route.length + 1 });
      }
      return {
        value: builder.build(values),
        fingerprint: builder.digest + toJson(builder.used.map((at) => values[at])),
      };
    },
  };
}
