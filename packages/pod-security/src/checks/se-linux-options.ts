// The SELinux type is one made for containers, and the SELinux user and role are left to the runtime.
import { quote } from '@kube-usher/admission-types';
import { inBothContexts, type Check } from '../check.ts';

const TYPES = ['container_t', 'container_init_t', 'container_kvm_t'];
const TYPES_SINCE_31 = [...TYPES, 'container_engine_t'];

export const seLinuxOptions: Check = {
  id: 'seLinuxOptions',
  level: 'baseline',
  ...inBothContexts(({ seLinuxOptions: options }, at, scope) => {
    if (!options) return;
    const types = scope.minor >= 31 ? TYPES_SINCE_31 : TYPES;
    for (const field of ['type', 'user', 'role'] as const) {
      const value = options[field];
      if (!value || (field === 'type' && types.includes(value))) continue;
      const others = field === 'type' ? `, or use one of ${types.join(', ')}` : '';
      scope.report(
        [...at, 'seLinuxOptions', field],
        `has the SELinux ${field} ${quote(value)}; remove securityContext.seLinuxOptions.${field}${others}`,
      );
    }
  }),
};
