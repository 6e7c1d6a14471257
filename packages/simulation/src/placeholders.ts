// An `image: auto` placeholder reaches the injector with the API server's defaults, which then pass for overrides.
import { getField, isEqual, isObject, setField, TextMap, type JsonObject } from '@kube-usher/admission-types';
import {
  containersOf,
  entriesOf,
  isPlaceholder,
  nameOf,
  withPodDefaults,
  type Container,
  type Pod,
} from '@kube-usher/kubernetes';
import { pairEntries } from '@kube-usher/patch-builder';

/** `injected` less what its sidecars took over from the defaults of the placeholders in `own`. */
export function withoutPlaceholderDefaults(injected: Pod, own: Pod): Pod {
  const placeholders = byName(containersOf(own.spec).filter(isPlaceholder));
  if (placeholders.size === 0) return injected;
  const filled = byName(containersOf(withPodDefaults(own).spec));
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
  const containers = byName(containersOf(injected.spec));
  return mapContainers(uninjected, (container) => {
    const sidecar = isPlaceholder(container) ? named(containers, container) : undefined;
    return sidecar ? (subtract(container, container, sidecar, '') as Container) : container;
  });
}

/** The first container of each name. */
function byName(containers: readonly Container[]): TextMap<Container> {
  return new TextMap(containers.toReversed().map((container) => [nameOf(container), container]));
}

function named(containers: TextMap<Container>, container: Container): Container | undefined {
  return containers.get(nameOf(container));
}

function mapContainers(pod: Pod, change: (container: Container) => Container): Pod {
  let result = pod;
  for (const list of ['initContainers', 'containers'] as const) {
    const own = entriesOf(pod.spec?.[list]);
    const containers = own.map(change);
    if (containers.some((container, index) => container !== own[index])) {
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
