// What a template could add to some Pod, known from trying each of its branches with no values.
import { getField, isObject } from '@kube-usher/admission-types';
import { metadataKeysOf, type MetadataKey } from '@kube-usher/engine';
import { entriesOf, type Container, type Pod } from '@kube-usher/kubernetes';
import { merge } from '@kube-usher/patch-builder';
import { ANY_VALUE, literalPartsOf, type Template } from '@kube-usher/template';
import { isContainerPointer, markOf, stepsOf } from './additions.ts';
import { holds } from './holds.ts';

export interface Outline {
  /** Whether the template has a container of this very name, or one whose name a value could make into it. */
  namesContainer(name: string): 'literally' | 'possibly' | undefined;
  /** Whether any branch sets this label or annotation. A key that is made wholly from a value does not count. */
  setsMetadata(entry: MetadataKey): boolean;
  /** Whether the template could have added this value at this pointer. */
  couldAdd(pointer: string, value: unknown): boolean;
}

/** Its steps and its value have a marker wherever the template takes a value. */
interface Addition {
  readonly steps: readonly string[];
  readonly value: unknown;
}

export function outlineOf({ outlines }: Template): Outline {
  const containers = outlines.flatMap((outline) =>
    ['initContainers', 'containers'].flatMap((list) => namedEntries(getField(getField(outline, 'spec'), list))),
  );
  const additions = outlines.flatMap(additionsOf).filter(isDistinctive);
  const metadata = outlines
    .flatMap((outline) => metadataKeysOf(getField(outline, 'metadata') as Pod['metadata']))
    .filter(({ key }) => hasLiteral(key));
  return {
    setsMetadata: ({ map, key }) => metadata.some((own) => own.map === map && fits(key, own.key)),
    namesContainer(name) {
      if (containers.some((container) => container.name === name)) return 'literally';
      return containers.some((container) => fits(name, container.name)) ? 'possibly' : undefined;
    },
    couldAdd(pointer, value) {
      if (isContainerPointer(pointer)) return containers.some((container) => resemblesContainer(value, container));
      const steps = stepsOf(pointer);
      return additions.some(
        (addition) =>
          addition.steps.length === steps.length &&
          addition.steps.every((step, at) => fits(steps[at], step)) &&
          resembles(value, addition.value),
      );
    },
  };
}

function namedEntries(list: unknown): Container[] {
  return entriesOf(list as Container[]).filter(({ name }) => typeof name === 'string');
}

/** All but the sidecar's own containers. */
function additionsOf(outline: unknown): Addition[] {
  const additions: Addition[] = [];
  const collect = (at: readonly string[], part: unknown): void => {
    if (!isObject(part)) return;
    merge<object>({}, part, {
      onAdd(path, value) {
        const steps = path.map((step) => (typeof step === 'object' ? step.key : isNumber(step) ? ANY_VALUE : step));
        additions.push({ steps: [...at, ...steps], value });
      },
    });
  };
  const { metadata, spec } = outline as Pod;
  collect([], { metadata, spec: isObject(spec) ? { ...spec, initContainers: null, containers: null } : null });
  for (const [field, list] of [
    ['appInitContainers', 'initContainers'],
    ['appContainers', 'containers'],
  ] as const) {
    for (const { name = ANY_VALUE, ...part } of entriesOf([getField(outline, field)].flat() as Partial<Container>[])) {
      collect(['spec', list, name], part);
    }
  }
  return additions;
}

function isNumber(step: string | number): step is number {
  return typeof step === 'number';
}

/** An entry such as `{{@key}}: {{this}}` would fit anybody's label, and so says nothing of whose one is. */
function isDistinctive({ steps, value }: Addition): boolean {
  return hasLiteral(steps.at(-1)) || hasLiteral(value);
}

function hasLiteral(value: unknown): boolean {
  if (typeof value === 'string') return literalPartsOf(value).some((part) => part !== '');
  return isObject(value) ? Object.values(value).some(hasLiteral) : value != null;
}

/** Whether the text starts and ends as the pattern does. */
function fits(text: unknown, pattern: string): boolean {
  const [first = '', ...rest] = literalPartsOf(pattern);
  if (rest.length === 0) return text === pattern;
  const last = rest.at(-1) ?? '';
  return typeof text === 'string' ? text.startsWith(first) && text.endsWith(last) : first + last === '';
}

function resembles(actual: unknown, outline: unknown): boolean {
  // A trial runs each loop once, so a list says nothing of the real one's length.
  if (Array.isArray(outline)) return true;
  if (isObject(outline)) {
    return isObject(actual) && Object.keys(outline).every((key) => resemblesField(actual[key], outline[key], key));
  }
  return typeof outline === 'string' ? fits(actual ?? '', outline) : actual === outline;
}

function resemblesField(actual: unknown, outline: unknown, field: string): boolean {
  return resembles(actual, outline) || holds(actual, outline, 'any', field);
}

/** An earlier version of the container may differ in any field, so only its name and its image's last name count. */
function resemblesContainer(actual: unknown, outline: Container): boolean {
  if (!hasLiteral(outline.name) || !fits(getField(actual, 'name'), outline.name)) return false;
  return (
    literalPartsOf(outline.image ?? '').length > 1 || markOf('containers', actual) === markOf('containers', outline)
  );
}
