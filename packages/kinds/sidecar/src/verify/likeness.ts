// Whether a container or volume is the one that a Sidecar renders. Each function says how it is not.
import { getField, isObject, type JsonObject } from '@kube-usher/admission-types';
import { formatPath, type Path } from '@kube-usher/documents';
import {
  compareQuantities,
  entriesOf,
  isTokenMount,
  memberType,
  parseImageReference,
  type Container,
  type ContainerPort,
  type FieldType,
  type Pod,
  type Volume,
} from '@kube-usher/kubernetes';
import { merge } from '@kube-usher/patch-builder';
import { holds } from '../holds.ts';
import { dropResources, onlyLimitRangerFills, type Side } from '../resources.ts';
import { surplusOf } from './surplus.ts';
import { isRealTokenMount } from './token-mount.ts';

export interface Difference {
  readonly path: Path;
  /** Goes on from the name of the container or volume. */
  readonly text: string;
}

export interface Expectation<T> {
  readonly rendered: T;
  /** `rendered` as the folder's `Defaults` would leave it, with some digest where they would pin its image. */
  readonly defaulted: () => T;
}

export function containerDifference(
  actual: Container,
  { rendered, defaulted }: Expectation<Container>,
  pod: Pod,
  overridable: readonly string[],
): Difference | undefined {
  const overrides = pick(actual, (field) => overridable.includes(field));
  // The AlwaysPullImages plugin replaces any policy.
  if (actual.imagePullPolicy === 'Always') overrides.imagePullPolicy = 'Always';
  const expected = merge<JsonObject>(overrides, { ...rendered });
  const difference = lackOf(actual, expected, 'Container') ?? envDifference(actual, expected);
  if (difference) return difference;

  if (actual.image !== rendered.image && !arePinned(actual.image, defaulted().image)) {
    return { path: ['image'], text: 'has a digest that neither the template nor any Defaults give it' };
  }
  const own = pick(
    withoutPluginFields(actual, rendered, pod),
    (field) => field !== 'image' && !overridable.includes(field),
  );
  if (!surplusOf(own, rendered, 'Container')) return undefined;
  const allowed = defaulted();
  // The amounts that Defaults give depend on the namespace's LimitRange, which is not known here.
  const resources = dropResources(
    own.resources as Container['resources'],
    (side, name) => getField(allowed.resources?.[side], name) != null,
  );
  return added(surplusOf({ ...own, resources }, allowed, 'Container'));
}

export function volumeDifference(actual: Volume, { rendered, defaulted }: Expectation<Volume>): Difference | undefined {
  const pinned = actual.image?.reference;
  if (!rendered.image || pinned === rendered.image.reference) {
    return lackOf(actual, { ...rendered }, 'Volume') ?? added(surplusOf(actual, rendered, 'Volume'));
  }
  const unpinned = { ...actual, image: { ...actual.image, reference: rendered.image.reference } };
  return holds(pinned, rendered.image.reference, 'string', 'image') && arePinned(pinned, defaulted().image?.reference)
    ? volumeDifference(unpinned, { rendered, defaulted })
    : { path: ['image', 'reference'], text: 'has another image.reference' };
}

function lackOf(actual: object, expected: JsonObject, type: FieldType): Difference | undefined {
  const field = Object.keys(expected).find(
    (key) => !holds(getField(actual, key), expected[key], memberType(type, key), key),
  );
  if (field === undefined) return undefined;
  return { path: [field], text: getField(actual, field) == null ? `lacks ${field}` : `differs in ${field}` };
}

function added(path: Path | undefined): Difference | undefined {
  return path && { path, text: `also has ${formatPath(path)}` };
}

/** A digest decides what is pulled, whatever the tag, so one is accepted only where the defaulter would add it. */
function arePinned(...images: readonly unknown[]): boolean {
  return images.every((image) => parseImageReference(image)?.digest !== undefined);
}

/** Of two variables with one name the last counts, and `$(NAME)` sees only those before it. */
function envDifference(actual: Container, expected: Partial<Container>): Difference | undefined {
  const wanted = entriesOf(expected.env).map(({ name }) => name);
  const known = new Set(wanted);
  const names = entriesOf(actual.env).map(({ name }) => name);
  const isInOrder = names.filter((name) => known.has(name)).join('=') === wanted.join('=');
  return isInOrder ? undefined : { path: ['env'], text: 'repeats or reorders variables in env' };
}

/** Less the token mount, what a LimitRange filled in, and the defaults that are copied from another field. */
function withoutPluginFields(container: Container, rendered: Container, pod: Pod): Container {
  const fills = onlyLimitRangerFills(container, pod);
  const { requests, limits } = container.resources ?? {};
  const isFilled = (side: Side, name: string): boolean =>
    getField(fills?.[side], name) !== undefined ||
    (side === 'requests' && compareQuantities(getField(requests, name), getField(limits, name)) === 0);
  const isCopied = ({ hostPort, containerPort }: ContainerPort): boolean =>
    pod.spec?.hostNetwork === true &&
    hostPort === containerPort &&
    !entriesOf(rendered.ports).some((port) => port.hostPort === hostPort);
  const mounts = entriesOf(container.volumeMounts);
  const token = mounts.find(isTokenMount);
  return {
    ...container,
    resources: dropResources(container.resources, isFilled),
    volumeMounts: token && isRealTokenMount(token, pod) ? mounts.filter((mount) => mount !== token) : [...mounts],
    ports: entriesOf(container.ports).map((port) => (isCopied(port) ? { ...port, hostPort: undefined } : port)),
  };
}

function pick(object: unknown, isKept: (field: string) => boolean): JsonObject {
  return isObject(object) ? Object.fromEntries(Object.entries(object).filter(([field]) => isKept(field))) : {};
}
