// Volumes are of the kinds that Kubernetes itself provides. Other storage comes through a claim or a CSI driver.
import { quote } from '@kube-usher/admission-types';
import type { Check } from '../check.ts';

const ALLOWED = [
  'configMap',
  'csi',
  'downwardAPI',
  'emptyDir',
  'ephemeral',
  'image',
  'persistentVolumeClaim',
  'projected',
  'secret',
];

export const restrictedVolumes: Check = {
  id: 'restrictedVolumes',
  level: 'restricted',
  // A volume with no source passes, as the API server makes it an emptyDir.
  volume(volume, scope) {
    for (const source in volume) {
      if (source === 'name' || source === 'hostPath' || ALLOWED.includes(source)) continue;
      if (volume[source as keyof typeof volume] == null) continue;
      scope.report([source], `is of the type ${quote(source)}; use one of ${ALLOWED.join(', ')}`);
    }
  },
};
