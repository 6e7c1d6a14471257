import { CompileError } from '../errors.ts';
import type { Location } from '../source.ts';
import type { RuleNode } from './rule-tree.ts';

/** How many rules may stand in a chain in which each uses the next. */
export const MAX_RULE_DEPTH = 200;

/** Refuses a rule that depends on itself. On the way, each rule learns what the rules that it uses depend on. */
export function checkRecursion(nodes: readonly RuleNode[]): void {
  const depths = new Map<RuleNode, number>();
  const trail: RuleNode[] = [];

  function visit(node: RuleNode): number {
    const known = depths.get(node);
    if (known !== undefined) return known;
    const fail = (reason: string): never => {
      throw new CompileError(reason, node.location as Location);
    };
    const tooDeep = (): never => fail(`rules use each other more than ${MAX_RULE_DEPTH} levels deep`);
    if (trail.includes(node)) {
      const cycle = [...trail.slice(trail.indexOf(node)), node];
      fail(`rule ${node.name} is recursive: ${cycle.map(({ name }) => name).join(' -> ')}`);
    }
    if (trail.push(node) > MAX_RULE_DEPTH) tooDeep();
    let depth = 1;
    for (const used of node.uses.nodes) {
      depth = Math.max(depth, visit(used) + 1);
      node.uses.include(used.uses);
    }
    trail.pop();
    depths.set(node, depth);
    return depth > MAX_RULE_DEPTH ? tooDeep() : depth;
  }

  nodes.forEach(visit);
}
