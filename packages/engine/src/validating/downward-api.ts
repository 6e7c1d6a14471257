// A container can read the Pod's labels and annotations by `fieldRef`, and these can change while it runs.
import { getField, isObject, TextMap } from '@kube-usher/admission-types';
import { containersOf, entriesOf, textOf, type Container, type Pod } from '@kube-usher/kubernetes';
import { oncePerSubject } from './subject.ts';

/** One label or annotation. */
export interface MetadataKey {
  readonly map: 'labels' | 'annotations';
  readonly key: string;
}

export function metadataKeysOf(metadata: Pod['metadata']): MetadataKey[] {
  return (['labels', 'annotations'] as const).flatMap((map) => {
    const values = metadata?.[map];
    return isObject(values) ? Object.keys(values).map((key) => ({ map, key })) : [];
  });
}

export function metadataValueOf(metadata: Pod['metadata'], { map, key }: MetadataKey): unknown {
  return getField(metadata?.[map], key);
}

/** Tells whether any of these containers reads a label or annotation, in a variable or from a volume that it mounts. */
export function metadataReadTest(containers: readonly Container[], { spec }: Pod): (entry: MetadataKey) => boolean {
  const mounts = containers.flatMap(({ volumeMounts }) => entriesOf(volumeMounts));
  const mounted = new TextMap(mounts.map(({ name }) => [textOf(name), true]));
  const files = entriesOf(spec?.volumes)
    .filter(({ name }) => mounted.has(textOf(name)))
    .flatMap((volume) => [volume, ...entriesOf(volume.projected?.sources)])
    .flatMap(({ downwardAPI }) => entriesOf(downwardAPI?.items));
  const variables = containers.flatMap(({ env }) => entriesOf(env)).map(({ valueFrom }) => valueFrom);
  const paths = new TextMap([...files, ...variables].map((source) => [textOf(source?.fieldRef?.fieldPath), true]));
  return ({ map, key }) => paths.has(`metadata.${map}`) || paths.has(`metadata.${map}['${key}']`);
}

/** The labels and annotations that an UPDATE adds, changes or removes, and that some container reads. */
export const changedReadMetadataOf = oncePerSubject(({ pod, before }): MetadataKey[] => {
  if (!pod || !before?.pod) return [];
  const [was, is] = [before.pod.metadata, pod.metadata];
  const changed = [
    ...metadataKeysOf(is).filter((entry) => metadataValueOf(was, entry) !== metadataValueOf(is, entry)),
    ...metadataKeysOf(was).filter((entry) => metadataValueOf(is, entry) === undefined),
  ];
  return changed.length === 0 ? changed : changed.filter(metadataReadTest(containersOf(pod.spec), pod));
});
