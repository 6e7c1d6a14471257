import { isObject, TextMap, toJson, type JsonObject } from '@kube-usher/admission-types';
import { isTemplate, NO_FINDINGS, volumeUsesOf, type Subject, type UpdateSubject } from '@kube-usher/engine';
import { allContainersOf, CONTAINER_LISTS, isPlaceholder, type Pod } from '@kube-usher/kubernetes';
import { checksOf, compilePodSecurity } from '@kube-usher/pod-security';
import type { PodSecuritySpec } from './schema.ts';
import { hasSameValue, type Section } from './section.ts';

export function compilePodSecuritySection({ level, version }: PodSecuritySpec): Section {
  const judgePod = compilePodSecurity(level, version);
  return {
    checks: checksOf(level, version).map(({ id, isOn, namesContainers }) => ({
      name: id,
      // A control such as `capabilities` stands for its check at each level.
      aliases: ['podSecurity', id.replace(/_(?:baseline|restricted)$/, '')],
      namesContainers,
      isOff: !isOn,
    })),
    judge(subject, _context, limit) {
      if (!subject.pod) return NO_FINDINGS;
      if (!isTemplate(subject)) return judgePod(subject.pod, limit);
      return judgePod(withBlankedPlaceholders(subject.pod), limit).map((finding) => ({
        ...finding,
        path: [...subject.podPath, ...finding.path],
      }));
    },
    isUnchanged(finding, old, update) {
      // A new container runs under the Pod's own settings, and can mount its volumes.
      if (finding.container === undefined && update.hasFreshContainer) return false;
      if (finding.volume !== undefined && hasNewUse(finding.volume, update.subject)) return false;
      return hasSameValue(finding, old, update);
    },
  };
}

/**
 * A template's placeholder is not yet the container that will run, so it is not judged. Null stands in its place, so
 * that the other containers keep their indexes.
 */
function withBlankedPlaceholders(pod: Pod): Pod {
  if (!allContainersOf(pod.spec).some(isPlaceholder)) return pod;
  const spec: JsonObject = { ...pod.spec };
  for (const list of CONTAINER_LISTS) {
    const containers = spec[list];
    if (!Array.isArray(containers)) continue;
    spec[list] = containers.map((entry: unknown) => (isObject(entry) && isPlaceholder(entry) ? null : entry));
  }
  return { ...pod, spec };
}

/** Whether some container mounts the volume in a way in which it did not before. */
function hasNewUse(volume: string, subject: UpdateSubject): boolean {
  const keysIn = (of: Subject): string[] =>
    volumeUsesOf(of)
      .get(volume)
      ?.map((use) => toJson(use)) ?? [];
  const old = new TextMap(keysIn(subject.before).map((key) => [key, true]));
  return keysIn(subject).some((key) => !old.has(key));
}
