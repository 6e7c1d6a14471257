// AppArmor stays on, with the runtime's profile or one from the node. Both the field and the older annotation count.
import { quote } from '@kube-usher/admission-types';
import { inBothContexts, type Check, type Scope } from '../check.ts';
import { isConfined, isLocalProfile } from '../profiles.ts';

const PREFIX = 'container.apparmor.security.beta.kubernetes.io/';

const fields = inBothContexts(({ appArmorProfile }, at, scope) => {
  if (!appArmorProfile || isConfined(appArmorProfile)) return;
  scope.report(
    [...at, 'appArmorProfile', 'type'],
    `has the AppArmor profile ${quote(appArmorProfile.type)}; set securityContext.appArmorProfile.type to RuntimeDefault or Localhost`,
  );
});

export const appArmorProfile: Check = {
  id: 'appArmorProfile',
  level: 'baseline',
  container: fields.container,
  pod(pod, scope) {
    fields.pod(pod, scope);
    const annotations = pod.metadata?.annotations;
    for (const key in annotations) if (key.startsWith(PREFIX)) judgeAnnotation(key, annotations[key] ?? '', scope);
  },
};

function judgeAnnotation(key: string, value: unknown, scope: Scope): void {
  if (value === '' || value === 'runtime/default' || isLocalProfile(value)) return;
  scope.report(
    ['metadata', 'annotations', key],
    `has the AppArmor profile ${quote(value)} in the annotation ${quote(key)}; remove it, or use runtime/default or localhost/NAME`,
    key.slice(PREFIX.length),
  );
}
