// An exception that can never apply would pass for permission, until the day that the Pod it was written for is denied.
import { errorAt, type Path, type Resource } from '@kube-usher/documents';
import { isClusterScoped } from '@kube-usher/kubernetes';
import {
  compileSelector,
  requirementsOf,
  splitResource,
  type LabelRequirement,
  type Rule,
} from '@kube-usher/rule-matching';
import { EVERY_REQUEST, intersectRules } from '../rules.ts';
import type { Step } from '../step.ts';
import { checksOf } from './checks.ts';
import type { ExceptionSpec } from './schema.ts';

/** Throws a `DocumentError` if no request could ever be excused. An expiry is not such a cause: time brings it about. */
export function refuseIfIdle(
  { spec, source }: Resource<ExceptionSpec>,
  targets: readonly Step[],
  named: ReadonlySet<string> | undefined,
): void {
  const refuse = (path: Path, cause: string): never => {
    throw errorAt(source, ['spec', ...path], `never applies: ${cause}`);
  };
  const checks = checksOf(targets).filter(({ name, isOff }) => !isOff && (named?.has(name) ?? true));
  if (named && checks.length === 0) refuse(['checks'], `${spec.policy} does not turn on any of these checks`);

  const narrowing = (['sidecar', 'containers'] as const).find((field) => spec[field] !== undefined);
  if (narrowing && !checks.some(({ namesContainers }) => namesContainers)) {
    const which = named ? 'these checks judge' : `${spec.policy} judges`;
    const orElse = targets.some(({ kind }) => kind === 'Policy') ? ', or give a validation forEachContainer' : '';
    refuse([narrowing], `${which} the whole object; remove ${narrowing}${orElse}`);
  }

  const rulesFor = ({ match }: Step): Rule[] => intersectRules(match.rules, spec.match?.rules ?? [EVERY_REQUEST]);
  const reached = targets.filter((step) => rulesFor(step).length > 0);
  if (reached.length === 0) refuse(['match', 'rules'], `they cover no request that ${spec.policy} does`);

  const at = spec.namespaces ? ['namespaces'] : spec.match?.namespaceSelector ? ['match', 'namespaceSelector'] : [];
  if (!reached.flatMap(rulesFor).some((rule) => reachesNamespaces(rule, spec.namespaces !== undefined))) {
    refuse(at, `${spec.policy} covers only cluster-scoped objects; exempt one with that policy's matchConditions`);
  }
  const own = [...requirementsOf(spec.match?.namespaceSelector), ...namesAsRequirement(spec.namespaces)];
  if (reached.every(({ match }) => conflict([...own, ...requirementsOf(match.namespaceSelector)]))) {
    refuse(at, `no namespace is selected both here and by ${spec.policy}`);
  }
}

/** A Namespace is itself cluster-scoped, and an exception can cover it by name only. */
function reachesNamespaces({ apiGroups, resources, scope }: Rule, isByName: boolean): boolean {
  return resources.some((entry) => {
    const [resource] = splitResource(entry);
    if (isByName && (resource === 'namespaces' || resource === '*')) return true;
    return scope !== 'Cluster' && apiGroups.some((group) => !isClusterScoped({ group, resource }));
  });
}

function namesAsRequirement(namespaces: readonly string[] | undefined): LabelRequirement[] {
  const areNames = namespaces?.every((name) => !name.includes('*'));
  return areNames ? [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces }] : [];
}

/** Whether no labels could meet all of these. */
function conflict(requirements: readonly LabelRequirement[]): boolean {
  return requirements.some(({ key, operator, values = [] }) => {
    const whyUnmet = compileSelector({ matchExpressions: requirements.filter((other) => other.key === key) });
    if (operator === 'In') return values.every((value) => whyUnmet({ [key]: value }) !== undefined);
    return operator === 'DoesNotExist' && whyUnmet({}) !== undefined;
  });
}
