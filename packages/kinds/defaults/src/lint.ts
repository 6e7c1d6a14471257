import { getField } from '@kube-usher/admission-types';
import { problemAt, suggest, type Path, type Problem } from '@kube-usher/documents';
import { ALWAYS_FILLED, FILLED_TOO_EARLY, unknownFields } from '@kube-usher/kubernetes';
import type { Defaults } from './document.ts';

const TOKEN_STAYS = 'does not remove the token, which is mounted before any webhook runs; set it on ServiceAccounts';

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
