// A Pod, or a part of one, as the API server hands it to a webhook.
import { decodeAs } from './api-decoding.ts';
import { fillAsInPod } from './api-defaults.ts';
import { workloadType } from './api-kinds.ts';
import { POD_FIELDS } from './pod-fields.generated.ts';
import type { Container, Pod } from './pod-types.generated.ts';

let droppedWhenZero: ReadonlySet<string> | undefined;

/** Whether the API server does not store this field's `false` or `0`. For any other, absent means something else. */
export function isDroppedWhenZero(field: string): boolean {
  droppedWhenZero ??= new Set(
    Object.keys(POD_FIELDS)
      .flatMap((name) => Object.entries(workloadType(name).fields ?? {}))
      .filter(([, { type }]) => type.scalar === 'boolean' || type.scalar === 'integer')
      .filter(([, { dropsZero, absent }]) => dropsZero && absent !== 0 && absent !== false)
      .map(([name]) => name),
  );
  return droppedWhenZero.has(field);
}

/** A copy with the defaults of a type such as `Volume`. What has the wrong type, or is not known, stays as it is. */
export function withTypeDefaults<T>(value: T, type: string): T {
  return decodeAs(value, workloadType(type), 'none') as T;
}

/** The defaults of a template, and those that only a Pod gets. */
export function withPodDefaults(given: Pod): Pod {
  return withTypeDefaults(given, 'Pod');
}

/** A copy of the container with the defaults that it gets in this Pod. */
export function withContainerDefaults(given: Container, { spec }: Pod): Container {
  const container = withTypeDefaults(given, 'Container');
  fillAsInPod(container, spec);
  return container;
}
