import { RE2JS, RE2JSException } from 're2js';
import { charge } from './cost.ts';
import { CostLimitError, fail, noSuchOverload } from './errors.ts';
import type { Library } from './library.ts';
import { constant, type Compiled } from './scope.ts';
import { accepts, STRING, type } from './types.ts';
import { Box, type Int } from './values.ts';

/** The cache of patterns that come from objects or params. A pattern grows as it runs, so text scanned counts too. */
const MAX_CACHED = 1024;
const MAX_CACHED_WORK = 1_000_000;
/** Each search is linear, but `findAll` makes one for each match, and their cost is not known in advance. */
const FIND_ALL_MS = 1000;

interface Pattern {
  readonly regex: RE2JS;
  /** The cost of ten characters of text. */
  readonly weight: number;
  readonly isCached: boolean;
}

const cache = { patterns: new Map<string, Box<Pattern>>(), work: 0 };

function compilePattern(source: string, isCached: boolean): Box<Pattern> {
  charge(100 + 10 * source.length);
  try {
    const regex = RE2JS.compile(source);
    charge(regex.programSize());
    const weight = Math.max(source.length / 4, regex.programSize() / 16);
    return new Box('pattern', { regex, weight, isCached });
  } catch (error) {
    if (error instanceof RE2JSException) fail(error.message.slice(0, 256));
    throw error;
  }
}

function cachedPattern(source: string): Box<Pattern> {
  if (cache.work > MAX_CACHED_WORK || cache.patterns.size > MAX_CACHED) {
    cache.patterns.clear();
    cache.work = 0;
  }
  let pattern = cache.patterns.get(source);
  if (!pattern) {
    cache.patterns.set(source, (pattern = compilePattern(source, true)));
    cache.work += 10 * pattern.content.regex.programSize();
  }
  return pattern;
}

/** Turns a string argument into a pattern: at load, when it is a constant. */
export function asPattern(argument: Compiled): Compiled {
  if (!accepts(STRING, argument.type)) return argument;
  if (typeof argument.constant === 'string') return constant(type('pattern'), compilePattern(argument.constant, false));
  return {
    type: type('pattern'),
    run(on) {
      const source = argument.run(on);
      return typeof source === 'string' ? cachedPattern(source) : noSuchOverload();
    },
  };
}

function paidFor(text: string, { regex, weight, isCached }: Pattern): RE2JS {
  charge(((text.length + 1) / 10) * weight);
  if (isCached) cache.work += text.length;
  return regex;
}

function matches(text: string, pattern: Pattern): boolean {
  return paidFor(text, pattern).test(text);
}

function findAll(text: string, pattern: Pattern, limit: Int): string[] {
  const matcher = paidFor(text, pattern).matcher(text);
  const deadline = performance.now() + FIND_ALL_MS;
  const found: string[] = [];
  let end = -1;
  while ((limit < 0 || found.length < limit) && matcher.find()) {
    if (performance.now() > deadline) throw new CostLimitError();
    charge(1);
    // Go skips an empty match that touches the match before it.
    if (matcher.end() > end) found.push(matcher.group() ?? '');
    end = matcher.end();
  }
  return found;
}

export function regexLibrary(): Library {
  return {
    'matches(string, pattern): bool': matches,
    '.matches(string, pattern): bool': matches,
    '.find(string, pattern): string': (text: string, pattern: Pattern) => findAll(text, pattern, 1)[0] ?? '',
    '.findAll(string, pattern): list<string>': (text: string, pattern: Pattern) => findAll(text, pattern, -1),
    '.findAll(string, pattern, int): list<string>': findAll,
  };
}
