// No container takes a port of the node.
import { quote } from '@kube-usher/admission-types';
import { listOf, type Check } from '../check.ts';

export const hostPorts: Check = {
  id: 'hostPorts',
  level: 'baseline',
  container({ ports }, scope) {
    listOf(ports).forEach((port, index) => {
      if (!port?.hostPort) return;
      scope.report(
        ['ports', index, 'hostPort'],
        `takes the node's port ${quote(port.hostPort)}; remove hostPort, and use a Service`,
      );
    });
  },
};
