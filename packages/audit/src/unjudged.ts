// Objects on which the simulation has no verdict worth the name. To call one allowed would be a silent pass.
import { valueAt, type KubernetesObject } from '@kube-usher/admission-types';
import { API_GROUP, formatPath, type Path } from '@kube-usher/documents';
import { coversPodCreate, rulesOf, WEBHOOK_NAMES, type Engines } from '@kube-usher/engine';
import { resourceOf } from '@kube-usher/kubernetes';
import { splitResource } from '@kube-usher/rule-matching';
import type { Admission, Inventory } from '@kube-usher/simulation';

/** A Pod template stands near the top of its object: a CronJob's, which is the deepest in use, at the fourth level. */
const MAX_TEMPLATE_DEPTH = 8;

/** The function says what of an admitted object was not judged. */
export function compileUnjudged(engines: Engines, inventory: Inventory): (admission: Admission) => string[] {
  const rules = WEBHOOK_NAMES.flatMap((name) => [...engines[name].rules, ...engines[name].advisoryRules]);
  const actsOnPods = WEBHOOK_NAMES.some((name) => coversPodCreate(rulesOf(engines[name].steps)));

  return ({ object, calls, refusals }) => {
    if (refusals.length > 0) return [];
    const { group, resource, namespaced } = inventory.resourceOf(object);
    if (resourceOf(object).namespaced !== undefined || group === API_GROUP) return [];
    const reasons: string[] = [];

    const template = actsOnPods ? findPodTemplate(object, []) : undefined;
    if (template) {
      reasons.push(
        `it has a Pod template at ${formatPath(template)}, and usher makes Pods only of built-in workloads; give it a Pod as well`,
      );
    }

    const isUncovered = namespaced === undefined && calls.every(({ miss }) => miss?.by === 'rules');
    const named = rules.flatMap((rule) => (isUncovered && rule.apiGroups.includes(group) ? rule.resources : []));
    const meant = named
      .map((entry) => splitResource(entry)[0])
      .find((name) => name !== resource && mayBePluralOf(name, object));
    if (meant !== undefined) {
      reasons.push(
        `a rule covers ${meant}, which may be its plural; add its CustomResourceDefinition to the input or the configuration folder`,
      );
    }
    return reasons;
  };
}

/** The usual plural has been tried. Others keep the kind's stem (`endpoints`, `indices`), or have no final s (`mice`). */
function mayBePluralOf(name: string, { kind = '' }: KubernetesObject): boolean {
  const singular = kind.toLowerCase();
  if (name === '*' || name[0] !== singular[0]) return false;
  return !name.endsWith('s') || (name.startsWith(singular.slice(0, -2)) && name.length <= singular.length + 3);
}

/** The path of the first object under a key such as `template` that has `spec.containers`. */
function findPodTemplate(value: unknown, path: Path): Path | undefined {
  if (typeof value !== 'object' || value === null || path.length > MAX_TEMPLATE_DEPTH) return undefined;
  const key = String(path.at(-1)).toLowerCase();
  if (key.includes('template') && Array.isArray(valueAt(value, ['spec', 'containers']))) return path;
  for (const [step, inner] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const found = findPodTemplate(inner, [...path, step]);
    if (found) return found;
  }
  return undefined;
}
