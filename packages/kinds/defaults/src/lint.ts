import { getField, type JsonObject } from '@kube-usher/admission-types';
import { formatPath, problemAt, suggest, type Path, type Problem } from '@kube-usher/documents';
import { ALWAYS_FILLED, FILLED_TOO_EARLY, unknownFields } from '@kube-usher/kubernetes';
import { merge, type PathStep } from '@kube-usher/patch-builder';
import type { Defaults } from './document.ts';
import { SIDES } from './resource-defaults.ts';

const TOKEN_STAYS = 'does not remove the token, which is mounted before any webhook runs; set it on ServiceAccounts';

/** `spec.containers[*]` stands for every regular and init container, and `[*]` after another list for a new entry. */
export function podFieldsOf({ metadata, pod, dropCapabilities, pinning }: Defaults): string[] {
  const paths = leavesOf([], { metadata, spec: pod.spec?.fields });
  const every: PathStep[] = ['spec', 'containers', { key: '*' }];
  for (const { only, fields, resources } of pod.containers) {
    const container: PathStep[] = only ? ['spec', only.list, { key: only.name }] : every;
    paths.push(...leavesOf(container, fields));
    for (const [resource, amounts] of resources) {
      for (const side of SIDES) if (amounts[side]) paths.push([...container, 'resources', side, resource]);
    }
  }
  if (dropCapabilities.length > 0) paths.push([...every, 'securityContext', 'capabilities', 'drop', { key: '*' }]);
  if (pinning) paths.push([...every, 'image']);
  return [...new Set(paths.map(formatPath))];
}

function leavesOf(prefix: readonly PathStep[], partial: JsonObject): PathStep[][] {
  const paths: PathStep[][] = [];
  const onAdd = (path: readonly PathStep[]): void =>
    void paths.push([...prefix, ...path.map((step) => (typeof step === 'number' ? { key: '*' } : step))]);
  merge<JsonObject>({}, partial, { onAdd });
  return paths;
}

/** Fields that Kubernetes does not know, or has always filled before any webhook runs. */
export function problemsOf({ spec: { set }, source }: Defaults): Problem[] {
  const at = (path: Path, message: string): Problem => problemAt(source, ['spec', 'set', ...path], message);
  const unknown = unknownFields(set, { metadata: 'any', spec: 'PodSpec', allContainers: 'Container' });
  return [
    ...unknown.map(({ path, known }) => at(path, `unknown field; ${suggest(String(path.at(-1)), known)}`)),
    ...Object.entries({ spec: ALWAYS_FILLED.spec, allContainers: ALWAYS_FILLED.container }).flatMap(([part, fields]) =>
      fields.flatMap((field) => (getField(set?.[part], field) == null ? [] : [at([part, field], FILLED_TOO_EARLY)])),
    ),
    ...(set?.spec?.automountServiceAccountToken === false
      ? [at(['spec', 'automountServiceAccountToken'], TOKEN_STAYS)]
      : []),
  ];
}
