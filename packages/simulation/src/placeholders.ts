// An `image: auto` placeholder reaches the injector with the API server's defaults, which then pass for overrides.
import { getField, isEqual, isObject, setField, type JsonObject } from '@kube-usher/admission-types';
import {
  containersOf,
  entriesOf,
  isPlaceholder,
  withPodDefaults,
  type Container,
  type Pod,
} from '@kube-usher/kubernetes';
import { pairEntries } from './pair-entries.ts';

/** `injected` less what its sidecars took over from the defaults of the placeholders in `own`. */
export function withoutPlaceholderDefaults(injected: Pod, own: Pod): Pod {
  const placeholders = containersOf(own.spec).filter(isPlaceholder);
  if (placeholders.length === 0) return injected;
  const filled = containersOf(withPodDefaults(own).spec);
  return mapContainers(injected, (container) => {
    const written = named(placeholders, container);
    if (!written || isPlaceholder(container)) return container;
    const fields = Object.keys(written).map((field): [string, unknown] => [
      field,
      getField(named(filled, container), field),
    ]);
    return subtract(container, Object.fromEntries(fields), written, '') as Container;
  });
}

/** `uninjected`, in which each placeholder keeps only the overrides that its sidecar in `injected` still shows. */
export function withoutLostOverrides(uninjected: Pod, injected: Pod): Pod {
  const containers = containersOf(injected.spec);
  return mapContainers(uninjected, (container) => {
    const sidecar = isPlaceholder(container) ? named(containers, container) : undefined;
    return sidecar ? (subtract(container, container, sidecar, '') as Container) : container;
  });
}

function named(containers: readonly Container[], { name }: Container): Container | undefined {
  return containers.find((container) => container.name === name);
}

function mapContainers(pod: Pod, change: (container: Container) => Container): Pod {
  let result = pod;
  for (const list of ['initContainers', 'containers'] as const) {
    const containers = entriesOf(pod.spec?.[list]).map(change);
    if (containers.some((container, index) => container !== entriesOf(pod.spec?.[list])[index])) {
      result = { ...result, spec: { ...result.spec, [list]: containers } };
    }
  }
  return result;
}

/** `value` less the fields that it shares with `filled`, and that `written` lacks. */
function subtract(value: unknown, filled: unknown, written: unknown, field: string): unknown {
  if (written === undefined && isEqual(value, filled)) return undefined;
  if (Array.isArray(value) && Array.isArray(filled) && Array.isArray(written)) {
    const [inFilled, inWritten] = [pairEntries(field, value, filled), pairEntries(field, value, written)];
    return value.map((entry: unknown, at) =>
      subtract(entry, filled[inFilled[at] ?? -1], written[inWritten[at] ?? -1] ?? entry, ''),
    );
  }
  if (!isObject(value) || !isObject(filled)) return value;
  const result: JsonObject = {};
  for (const key in value) {
    const left = subtract(value[key], getField(filled, key), getField(written, key), key);
    if (left !== undefined) setField(result, key, left);
  }
  const isEmptied = Object.keys(result).length === 0 && Object.keys(value).length > 0;
  return isEmptied && !isEqual(written, {}) ? undefined : result;
}
