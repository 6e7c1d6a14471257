#!/usr/bin/env node
import { withValidatingModules } from '@kube-usher/kind-module';
import { withWorkloadWarnings } from '@kube-usher/simulation';
import { compileValidator } from '@kube-usher/kind-policy';
import { runWebhook, type NamespacedCache } from '@kube-usher/webhook';

let limitRanges: NamespacedCache<object> | undefined;

await runWebhook(
  {
    name: 'validator',
    type: 'validating',
    async load(configuration, { cluster, log }) {
      // Only warnings need these, so enforcement does not wait for them.
      cluster?.watch('/api/v1/limitranges').then(
        (cache) => (limitRanges = cache),
        (error: unknown) => log.warn({ err: error }, 'warnings about workloads leave out LimitRanges'),
      );
      const validator = await withValidatingModules(compileValidator(configuration, { now: Date.now }), configuration);
      return withWorkloadWarnings(validator, configuration, {
        limitRangesOf: cluster && ((namespace) => limitRanges?.inNamespace(namespace) ?? []),
        now: Date.now,
        onError: (message) => log.warn({}, message),
      });
    },
  },
  process,
);
