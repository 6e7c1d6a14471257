import { isObject, TextMap, toJson, type JsonObject } from '@kube-usher/admission-types';
import { isTemplate, NO_FINDINGS, volumeUsesOf, type Subject, type UpdateSubject } from '@kube-usher/engine';
import { allContainersOf, CONTAINER_LISTS, isPlaceholder, textOf, type Pod } from '@kube-usher/kubernetes';
import { checksOf, compilePodSecurity } from '@kube-usher/pod-security';
import type { PodSecuritySpec } from './schema.ts';
import { hasSameValue, type Section, type Update } from './section.ts';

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
      const findings = judgePod(isTemplate(subject) ? withBlankedPlaceholders(subject.pod) : subject.pod, limit);
      return findings.map((finding) => ({
        ...finding,
        path: [...subject.podPath, ...finding.path],
        isPrivilege: true,
      }));
    },
    isUnchanged(finding, old, update) {
      if (finding.volume !== undefined) {
        if (hasFreshUser(finding.volume, update) || hasNewUse(finding.volume, update.subject)) return false;
      } else if (finding.container === undefined && update.hasFreshContainer) {
        // A new container runs under the Pod's own settings.
        return false;
      }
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

/** Whether a container that is new, or has a new image, mounts the volume or sees the files of one that does. */
function hasFreshUser(volume: string, { subject, hasFreshContainer, isFresh }: Update): boolean {
  if (subject.pod?.spec?.shareProcessNamespace) return hasFreshContainer;
  return (volumeUsesOf(subject).get(volume) ?? []).some(({ container }) => isFresh(textOf(container)));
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
