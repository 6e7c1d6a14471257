import { EVERY, type ReadPath, type Step } from './paths.ts';

/** Past this many steps, a path ends and the value there counts as read whole. */
const MAX_STEPS = 64;
/** Past either limit, every root that the expression names counts as read whole. Real policies need a hundredth. */
const MAX_PLACES = 5000;
const MAX_WORK = 100_000;

/** A path from a root. Equal paths are one object within an environment. */
export interface Place {
  readonly steps: readonly Step[];
  readonly parent?: Place;
  readonly children: Map<Step, Place>;
}

/** A list or map that the expression builds. Whatever decides its length and keys has been recorded as read. */
interface Collection {
  readonly entries: Origins;
  /** What is read when the collection is read whole. */
  readonly parts: Origins;
}

/**
 * Where a value may come from, as far as that has not been recorded as read whole. An optional has the origins of its
 * content. A value with no origins depends only on what has been recorded.
 */
export type Origins = readonly (Place | Collection)[];

export const NO_ORIGINS: Origins = [];

/** The place above all roots. */
export function createPlaces(): Place {
  return { steps: [], children: new Map() };
}

export function collectionOf(entries: Origins, parts: Origins = entries): Origins {
  return parts.length === 0 ? NO_ORIGINS : [{ entries, parts }];
}

function childOf(parent: Place, step: Step): Place {
  let child = parent.children.get(step);
  if (!child) parent.children.set(step, (child = { steps: [...parent.steps, step], parent, children: new Map() }));
  return child;
}

/** Records what one expression or variable reads, with a bounded amount of work. */
export class Reads {
  readonly #top: Place;
  readonly #roots = new Set<Place>();
  /** With each place, it holds all the places on the way there. */
  readonly #places = new Map<Place, ReadPath['use']>();
  readonly #included = new Set<Reads>();
  #work = 0;

  constructor(top: Place) {
    this.#top = top;
  }

  root(name: string): Origins {
    const place = childOf(this.#top, name);
    this.#roots.add(place);
    this.#record(place, 'presence');
    return [place];
  }

  /** Takes one step into a value. A step can fail, so it reads whether there is anything to find. */
  step(origins: Origins, step: Step): Origins {
    if (!this.#afford(origins.length)) return NO_ORIGINS;
    return this.union(
      origins.map((origin) => {
        if ('entries' in origin) return origin.entries;
        if (origin.steps.length >= MAX_STEPS) return this.whole([origin]);
        const child = childOf(origin, step);
        this.#record(child, 'presence');
        return [child];
      }),
    );
  }

  /** Reads all of a value, which leaves it with no origins to follow. */
  whole(origins: Origins): Origins {
    if (!this.#afford(origins.length)) return NO_ORIGINS;
    // A set's iterator also visits what is added on the way, and a collection that is shared is visited once.
    const found = new Set(origins);
    for (const origin of found) {
      if (!('parts' in origin)) this.#record(origin, 'value');
      else if (this.#afford(origin.parts.length)) for (const part of origin.parts) found.add(part);
    }
    return NO_ORIGINS;
  }

  union(alternatives: readonly Origins[]): Origins {
    const count = alternatives.reduce((total, origins) => total + origins.length, 0);
    return this.#afford(count) ? [...new Set(alternatives.flat())] : NO_ORIGINS;
  }

  /** Adds what a variable reads as it is evaluated. */
  include(variable: Reads): void {
    if (this.#included.has(variable)) return;
    this.#included.add(variable);
    for (const root of variable.#roots) this.#roots.add(root);
    if (!variable.#afford(0)) for (const root of variable.#roots) this.#record(root, 'value');
    else if (this.#afford(variable.#places.size)) for (const [place, use] of variable.#places) this.#record(place, use);
  }

  /** The paths, without those that another implies by being longer, or by reading a value above them whole. */
  paths(): ReadPath[] {
    if (!this.#afford(0)) return [...this.#roots].map(({ steps }) => ({ steps, use: 'value' }));
    const passed = new Set([...this.#places.keys()].map(({ parent }) => parent));
    const isWithinValue = ({ parent }: Place): boolean =>
      parent !== undefined && (this.#places.get(parent) === 'value' || isWithinValue(parent));
    return [...this.#places]
      .filter(([place, use]) => (use === 'value' || !passed.has(place)) && !isWithinValue(place))
      .map(([{ steps }, use]) => ({ steps, use }));
  }

  /** The entries of a list or map. */
  entries(origins: Origins): Origins {
    return this.step(origins, EVERY);
  }

  /** Reads what `key in value` does. A built collection may be a list, whose entries are then compared with the key. */
  lookFor(origins: Origins, key: string): Origins {
    if (!this.#afford(origins.length)) return NO_ORIGINS;
    for (const origin of origins) {
      if ('entries' in origin) this.whole(origin.entries);
      else this.step([origin], key);
    }
    return NO_ORIGINS;
  }

  #record(place: Place, use: ReadPath['use']): void {
    if (use === 'value' || !this.#places.has(place)) this.#places.set(place, use);
  }

  /** Once it has said no, it always does. */
  #afford(work: number): boolean {
    this.#work += work;
    return this.#work <= MAX_WORK && this.#places.size <= MAX_PLACES;
  }
}
