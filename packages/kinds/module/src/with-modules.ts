import { readKind, type Configuration, type Engine, type Mutation, type Resource } from '@kube-usher/documents';
import type { Validation } from '@kube-usher/kind-policy';
import type { ModuleOptions } from './module-error.ts';
import { kindSchema, type ModuleSpec } from './schema.ts';

/** An engine with all of its own fields, whose reviews may now take a while. */
export type WithModules<E> = Omit<E, 'review' | 'close'> & Engine<Validation>;

/** Adds the folder's mutating Modules to an engine. With none, it is the engine itself. Rejects with `DocumentError`. */
export function withMutatingModules(
  engine: Engine<Mutation>,
  configuration: Configuration,
  options: ModuleOptions = {},
): Promise<Engine<Mutation>> {
  return extend(engine, configuration, true, async (resources) => {
    const { chainModules } = await import('./mutating.ts');
    return chainModules(engine, { resources, configuration, options });
  });
}

/** Adds the folder's other Modules to a validator. With none, it is the validator itself. Rejects with `DocumentError`. */
export function withValidatingModules<E extends Engine<Validation>>(
  engine: E,
  configuration: Configuration,
  options: ModuleOptions = {},
): Promise<WithModules<E>> {
  return extend<WithModules<E>>(engine, configuration, false, async (resources) => {
    const { joinModules } = await import('./validating.ts');
    const joined = await joinModules(engine, { resources, configuration, options });
    // A module can read any field.
    return { ...engine, ...joined, ignoresManagedFields: false };
  });
}

async function extend<E extends Engine>(
  engine: E,
  configuration: Configuration,
  mutating: boolean,
  add: (resources: Resource<ModuleSpec>[]) => Promise<E>,
): Promise<E> {
  try {
    const resources = readKind(configuration, kindSchema).filter(({ spec }) => spec.mutating === mutating);
    return resources.length === 0 ? engine : await add(resources);
  } catch (error) {
    // The caller never gets an engine to close.
    engine.close?.();
    throw error;
  }
}
