import { compileDefaults, needsLimitRanges, type DigestLookup, type LimitRange } from '@kube-usher/kind-defaults';
import { withMutatingModules } from '@kube-usher/kind-module';
import { createDigestLookup } from '@kube-usher/registry';
import type { WebhookDefinition } from '@kube-usher/webhook';

type Flag = 'docker-config' | 'registry-ca-file';

export function createDefaulter(): WebhookDefinition<object, Flag> {
  // Made once, so that known digests outlive a reload of the configuration.
  let digestOf: DigestLookup | undefined;
  return {
    name: 'defaulter',
    type: 'mutating',
    flags: {
      'docker-config': { description: 'a Docker config.json with registry credentials, reloaded when it changes' },
      'registry-ca-file': { description: 'further authorities to trust for registries, reloaded when it changes' },
    },
    async load(configuration, { cluster, flags, log }) {
      digestOf ??= await createDigestLookup({
        dockerConfigFile: flags['docker-config'],
        caFile: flags['registry-ca-file'],
        readObject: cluster && ((path, signal) => cluster.read(path, signal)),
        onError: (message) => log.error({}, message),
      });
      const limitRanges =
        cluster && needsLimitRanges(configuration) ? await cluster.watch<LimitRange>('/api/v1/limitranges') : undefined;
      const limitRangesOf = limitRanges && ((namespace: string) => limitRanges.inNamespace(namespace));
      return withMutatingModules(compileDefaults(configuration, { digestOf, limitRangesOf }), configuration);
    },
  };
}
