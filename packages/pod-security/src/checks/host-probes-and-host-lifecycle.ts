// Probes and lifecycle hooks name no host. The kubelet makes those calls, from the node's network.
import { quote } from '@kube-usher/admission-types';
import type { LifecycleHandler } from '@kube-usher/kubernetes';
import type { Check, Scope } from '../check.ts';

export const hostProbesAndHostLifecycle: Check = {
  id: 'hostProbesAndHostLifecycle',
  level: 'baseline',
  since: 34,
  container({ livenessProbe, readinessProbe, startupProbe, lifecycle }, scope) {
    judge(livenessProbe, 'livenessProbe', scope);
    judge(readinessProbe, 'readinessProbe', scope);
    judge(startupProbe, 'startupProbe', scope);
    judge(lifecycle?.postStart, 'lifecycle.postStart', scope);
    judge(lifecycle?.preStop, 'lifecycle.preStop', scope);
  },
};

function judge(handler: LifecycleHandler | undefined, at: string, scope: Scope): void {
  if (handler?.httpGet?.host) report(`${at}.httpGet.host`, handler.httpGet.host, scope);
  if (handler?.tcpSocket?.host) report(`${at}.tcpSocket.host`, handler.tcpSocket.host, scope);
}

function report(field: string, host: string, scope: Scope): void {
  scope.report(field.split('.'), `has the kubelet call the host ${quote(host)}; remove ${field}`);
}
