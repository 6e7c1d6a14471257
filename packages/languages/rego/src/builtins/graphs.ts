import { charge } from '../budget.ts';
import { lookup } from '../values/access.ts';
import { RegoSet } from '../values/collections.ts';
import { equal } from '../values/compare.ts';
import { entriesOf } from '../values/entries.ts';
import type { RegoObject, Value } from '../values/value.ts';
import { any, builtin, items, object, type Library } from './builtin.ts';

/** Every `[path, value]` in a value, each parent before its children. */
function walk(root: Value): Value[] {
  const pairs: Value[] = [];
  function visit(path: readonly Value[], value: Value): void {
    charge(12 + path.length);
    pairs.push([path, value]);
    if (typeof value === 'object') for (const [key, item] of entriesOf(value)) visit([...path, key], item);
  }
  visit([], root);
  return pairs;
}

/** Undefined for a vertex that the graph does not have. */
function neighbours(graph: RegoObject, vertex: Value): readonly Value[] | undefined {
  const edges = lookup(graph, vertex);
  return edges === undefined ? undefined : (items(edges) ?? []);
}

function reachable(graph: RegoObject, initial: readonly Value[]): RegoSet {
  const reached = new RegoSet();
  const queue = [...initial];
  for (const vertex of queue) {
    const next = reached.has(vertex) ? undefined : neighbours(graph, vertex);
    if (!next) continue;
    reached.add(vertex);
    for (const neighbour of next) queue.push(neighbour);
  }
  return reached;
}

/** The paths from the initial vertices that cannot go on, because the next vertex is unknown or already on the path. */
function reachablePaths(graph: RegoObject, initial: readonly Value[]): RegoSet {
  const paths = new RegoSet();
  function extend(path: readonly Value[], next: readonly Value[]): void {
    if (next.length === 0) paths.add(path);
    for (const vertex of next) {
      charge(8 + 2 * path.length);
      // OPA does not look for a cycle at the first step.
      const isCycle = path.length > 1 && path.some((seen) => equal(seen, vertex));
      const after = isCycle ? undefined : neighbours(graph, vertex);
      if (after) extend([...path, vertex], after);
      else paths.add(path);
    }
  }
  for (const vertex of initial) {
    const next = neighbours(graph, vertex);
    if (next) extend([vertex], next);
  }
  return paths;
}

export const graphs: Library = {
  walk: builtin([any], walk),
  'graph.reachable': builtin([object, items], reachable),
  'graph.reachable_paths': builtin([object, items], reachablePaths),
};
