// A privilege that is granted to a sidecar's container is also granted to whoever can get into that container.
import { isEqual, quote, TextMap } from '@kube-usher/admission-types';
import { volumeUsesOf } from '@kube-usher/engine';
import {
  debugContainersOf,
  entriesOf,
  isWritableVolume,
  textOf,
  withTypeDefaults,
  type Container,
} from '@kube-usher/kubernetes';
import { setOf } from '../claims.ts';
import type { Comparison } from './comparison.ts';

/** Gives, for one of the sidecar's containers, how another container could run code in it or feed it files. */
export function accessTestFor(comparison: Comparison): (container: Container) => string | undefined {
  const { rendered, scope } = comparison;
  const { spec } = scope.pod;
  const debuggers = debugContainersOf(spec);
  const targets = new TextMap(debuggers.map(({ name, targetContainerName }) => [textOf(targetContainerName), name]));
  const sharesProcesses = spec?.shareProcessNamespace === true && rendered.spec.shareProcessNamespace !== true;
  const intruders = intrudersOf(comparison);

  return ({ name, restartPolicy, volumeMounts, volumeDevices }) => {
    const intruder = targets.get(name);
    if (intruder !== undefined) return `the debug container ${quote(intruder)} targets it`;
    // A plain init container has ended before any of the author's containers starts.
    const hasEnded = scope.around.containers.get(name)?.list === 'initContainers' && restartPolicy !== 'Always';
    if (sharesProcesses && (!hasEnded || debuggers.length > 0)) return 'the Pod has shareProcessNamespace';
    for (const { name: volume } of [...entriesOf(volumeMounts), ...entriesOf(volumeDevices)]) {
      const user = intruders.get(textOf(volume));
      if (user !== undefined) return `container ${quote(user)} mounts its volume ${quote(volume)}`;
    }
    return undefined;
  };
}

/** For each of the sidecar's writable volumes, a container that mounts it otherwise than some template says. */
function intrudersOf({ rendered, examination, scope }: Comparison): TextMap<string> {
  const examined = [...examination.sidecars.values()].flatMap((one) => (one instanceof Error ? [] : one));
  const genuine = setOf(
    examined.flatMap(({ parts }) =>
      parts.flatMap(({ list, name, differences }) => (list !== 'volumes' && differences.length === 0 ? name : [])),
    ),
  );
  const given = new TextMap(rendered.appContainers.map(({ container }) => [container.name, container]));
  const isGiven = (container: string, entry: object): boolean => {
    const { volumeMounts, volumeDevices } = given.get(container) ?? {};
    return [...entriesOf(volumeMounts), ...entriesOf(volumeDevices)].some((mount) =>
      isEqual(withTypeDefaults(mount, 'VolumeMount'), withTypeDefaults(entry, 'VolumeMount')),
    );
  };

  const intruders = new TextMap<string>();
  for (const { name } of entriesOf(rendered.spec.volumes).filter(isWritableVolume)) {
    const uses = volumeUsesOf(scope.subject).get(name) ?? [];
    const use = uses.find(
      ({ container, entry }) => !genuine.has(textOf(container)) && !isGiven(textOf(container), entry),
    );
    if (use) intruders.set(name, use.container);
  }
  return intruders;
}
