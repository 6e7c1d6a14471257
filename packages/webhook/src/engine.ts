import { allow } from '@kube-usher/admission-types';
import type { Engine } from '@kube-usher/engine';
import { compileRules } from '@kube-usher/rule-matching';
import type { ConfiguredOptions } from './configured.ts';
import type { AnyDefinition, Services } from './definition.ts';
import { EngineSlot } from './engine-slot.ts';
import type { Metrics } from './server/index.ts';

/** The definition's engine: compiled from the folder, or made of its one handler. */
export async function loadEngine(
  definition: AnyDefinition,
  folder: string | undefined,
  services: Services<string>,
  metrics: Metrics,
): Promise<EngineSlot> {
  let load: ConfiguredOptions['load'];
  if ('load' in definition) {
    load = (configuration) => definition.load(configuration, services);
  } else {
    const { rules, handle } = definition;
    const check = compileRules(rules);
    const engine: Engine = {
      rules,
      review(request, context) {
        const verdict = check(request);
        // The handler's types describe the versions that its rules name, and to allow the rest would be a silent skip.
        if (verdict === 'other-version') throw new Error(`its rules do not cover version ${request.resource.version}`);
        return verdict === 'match' ? handle(request, context, services) : allow({ reason: 'no-rule' });
      },
    };
    if (folder === undefined) return new EngineSlot({ engine, namespaces: new Map() }, () => undefined);
    load = () => engine;
  }
  const { loadAndWatch } = await import('./configured.ts');
  return loadAndWatch({ folder: folder ?? '', load, log: services.log, metrics });
}
