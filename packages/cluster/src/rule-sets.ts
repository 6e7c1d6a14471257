import { splitResource, type Rule } from '@kube-usher/rule-matching';

/** The smallest part of a rule. Sets of these can be compared, where rules as people write them cannot. */
export interface Atom {
  readonly operation: Rule['operations'][number];
  readonly group: string;
  readonly version: string;
  readonly resource: string;
  readonly scope: NonNullable<Rule['scope']>;
}

export function atomsOf(rules: readonly Rule[] = []): Atom[] {
  return rules.flatMap(({ operations, apiGroups, apiVersions, resources, scope = '*' }) =>
    apiGroups.flatMap((group) =>
      apiVersions.flatMap((version) =>
        resources.flatMap((resource) =>
          operations.map((operation) => ({ operation, group, version, resource, scope })),
        ),
      ),
    ),
  );
}

/**
 * Rules for the same requests, in a fixed order and without what another covers. Each names one resource, because the
 * API server refuses most lists that have a wildcard beside another entry.
 */
export function rulesOf(atoms: readonly Atom[]): Rule[] {
  const distinct = [...new Map(atoms.map((atom) => [keyOf(atom), atom]))].sort(([a], [b]) => (a < b ? -1 : 1));
  const all = distinct.map(([, atom]) => atom);
  const rules = new Map<string, Rule>();
  for (const atom of all) {
    if (all.some((other) => other !== atom && covers(other, atom))) continue;
    const { operation, group, version, resource, scope } = atom;
    const key = keyOf({ ...atom, operation: '*' });
    const operations = [...(rules.get(key)?.operations ?? []), operation];
    rules.set(key, { operations, apiGroups: [group], apiVersions: [version], resources: [resource], scope });
  }
  return [...rules.values()];
}

/** Those of `atoms` that none of `others` covers. */
export function without(atoms: readonly Atom[], others: readonly Atom[]): Atom[] {
  return atoms.filter((atom) => !others.some((other) => covers(other, atom)));
}

/** The rules less those that name the creation of Pods. One that covers it by a wildcard stays. */
export function withoutPodCreation(rules: readonly Rule[]): Rule[] {
  return rulesOf(
    without(atomsOf(rules), [{ operation: 'CREATE', group: '', version: '*', resource: 'pods', scope: '*' }]),
  );
}

/** The requests that both cover. Undefined if there are none. */
export function overlapOf(a: Atom, b: Atom): Atom | undefined {
  const others = partsOf(b);
  const parts = partsOf(a).map((part, index) => {
    const other = others[index];
    if (part === '*') return other;
    return other === '*' || other === part ? part : undefined;
  });
  if (parts.includes(undefined)) return undefined;
  const [operation, group, version, scope, name = '', subResource] = parts;
  return { operation, group, version, scope, resource: subResource ? `${name}/${subResource}` : name } as Atom;
}

export function keyOf({ group, resource, version, scope, operation }: Atom): string {
  return [group, resource, version, scope, operation].join(' ');
}

function covers(wide: Atom, narrow: Atom): boolean {
  const inner = partsOf(narrow);
  return partsOf(wide).every((part, index) => part === '*' || part === inner[index]);
}

function partsOf({ operation, group, version, resource, scope }: Atom): string[] {
  return [operation, group, version, scope, ...splitResource(resource)];
}
