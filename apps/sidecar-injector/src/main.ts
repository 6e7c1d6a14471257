#!/usr/bin/env node
import { compileForServer, ROOT_NAMESPACE_FLAG } from '@kube-usher/catalog';
import { INJECTION_LABELS } from '@kube-usher/engine';
import { runWebhook } from '@kube-usher/webhook';

await runWebhook(
  {
    name: 'sidecar-injector',
    type: 'mutating',
    flags: ROOT_NAMESPACE_FLAG,
    expectedNamespaceLabels: INJECTION_LABELS,
    load: (configuration, services) => compileForServer('sidecar-injector', configuration, services),
  },
  process,
);
