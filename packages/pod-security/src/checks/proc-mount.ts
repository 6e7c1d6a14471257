// The runtime's masks over /proc stay. From v1.35, a Pod in its own user namespace may lift them.
import { quote } from '@kube-usher/admission-types';
import type { Container } from '@kube-usher/kubernetes';
import { hasOwnUsers, type Check, type Scope } from '../check.ts';

export function refuseUnmasked({ securityContext }: Container, scope: Scope): void {
  const mount = securityContext?.procMount ?? 'Default';
  if (mount === 'Default') return;
  scope.report(['securityContext', 'procMount'], `mounts /proc as ${quote(mount)}; remove securityContext.procMount`);
}

export const procMount: Check = {
  id: 'procMount',
  level: 'baseline',
  container(container, scope) {
    if (!hasOwnUsers(scope)) refuseUnmasked(container, scope);
  },
};
