import { getField } from '@kube-usher/admission-types';
import { API_VERSION, documentsOf, type Configuration, type Engine, type Mutation } from '@kube-usher/documents';
import { compileDefaults, type DefaultingLookups } from '@kube-usher/kind-defaults';
import type { Validation } from '@kube-usher/kind-policy';
import { compileInjector, type Injector } from '@kube-usher/kind-sidecar';

export interface Mutators {
  readonly injector: Injector;
  readonly defaulter: Engine<Mutation>;
  /**
   * Where no registry is asked, this pins what the defaulter would to a made-up digest. Policies judge the result, so
   * that `requireDigest` does not refuse what the cluster would admit, and nothing else sees it.
   */
  readonly pinner?: Engine<Mutation> | undefined;
}

export interface Engines extends Mutators {
  readonly validator: Engine<Validation>;
}

export const MADE_UP_DIGEST = `sha256:${'0'.repeat(64)}`;

/** The engines of the two mutating webhooks. Throws `DocumentError`. */
export function compileMutators(configuration: Configuration, lookups: DefaultingLookups): Mutators {
  const pins = documentsOf(configuration, API_VERSION, 'Defaults').some(({ value }) =>
    getField(getField(value, 'spec'), 'pinDigests'),
  );
  const madeUp = { ...lookups, digestOf: () => ({ digest: MADE_UP_DIGEST }) };
  return {
    injector: compileInjector(configuration),
    defaulter: compileDefaults(configuration, lookups),
    pinner: pins && !lookups.digestOf ? compileDefaults(configuration, madeUp) : undefined,
  };
}
