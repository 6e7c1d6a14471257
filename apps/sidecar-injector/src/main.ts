#!/usr/bin/env node
import { compileInjector, INJECTION_LABELS } from '@kube-usher/kind-sidecar';
import { runWebhook } from '@kube-usher/webhook';

await runWebhook(
  {
    name: 'sidecar-injector',
    type: 'mutating',
    expectedNamespaceLabels: INJECTION_LABELS,
    load(configuration, { log }) {
      const injector = compileInjector(configuration);
      for (const { file, line, message } of injector.strayFields) log.warn({ file, line }, message);
      return injector;
    },
  },
  process,
);
