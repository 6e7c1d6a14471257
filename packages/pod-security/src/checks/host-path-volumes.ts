// No volume is a path on the node.
import { quote } from '@kube-usher/admission-types';
import type { Check } from '../check.ts';

export const hostPathVolumes: Check = {
  id: 'hostPathVolumes',
  level: 'baseline',
  volume({ hostPath }, scope) {
    if (hostPath == null) return;
    scope.report(
      ['hostPath'],
      `is the node's path ${quote(hostPath.path)}; replace hostPath with emptyDir or a persistentVolumeClaim`,
    );
  },
};
