// Nothing switches seccomp off. Before v1.19 the profile stands in annotations, and from then on in a field.
import { getField, quote } from '@kube-usher/admission-types';
import { allContainersOf } from '@kube-usher/kubernetes';
import { inBothContexts, type Check, type Scope } from '../check.ts';
import { isConfined, isLocalProfile } from '../profiles.ts';

const POD_KEY = 'seccomp.security.alpha.kubernetes.io/pod';
const CONTAINER_PREFIX = 'container.seccomp.security.alpha.kubernetes.io/';

const fields = inBothContexts(({ seccompProfile }, at, scope) => {
  if (!seccompProfile || isConfined(seccompProfile)) return;
  scope.report(
    [...at, 'seccompProfile', 'type'],
    `has the seccomp profile ${quote(seccompProfile.type)}; set securityContext.seccompProfile.type to RuntimeDefault or Localhost`,
  );
});

export const seccompProfileBaseline: Check = {
  id: 'seccompProfile_baseline',
  level: 'baseline',
  linuxOnly: true,
  pod(pod, scope) {
    if (scope.minor >= 19) fields.pod(pod, scope);
    else judgeAnnotations(scope);
  },
  container(container, scope) {
    if (scope.minor >= 19) fields.container(container, scope);
  },
};

function judgeAnnotations(scope: Scope): void {
  judgeAnnotation(POD_KEY, scope);
  for (const { name } of allContainersOf(scope.pod.spec)) {
    if (typeof name === 'string') judgeAnnotation(CONTAINER_PREFIX + name, scope, name);
  }
}

function judgeAnnotation(key: string, scope: Scope, container?: string): void {
  const value = getField(scope.pod.metadata?.annotations, key);
  if (value === undefined || value === 'runtime/default' || value === 'docker/default' || isLocalProfile(value)) return;
  scope.report(
    ['metadata', 'annotations', key],
    `has the seccomp profile ${quote(value)} in the annotation ${quote(key)}; remove it, or use runtime/default or localhost/NAME`,
    container,
  );
}
