import { allContainersOf, isPlaceholder } from '@kube-usher/kubernetes';
import { CHECK_IDS, compilePodSecurity } from '@kube-usher/pod-security';
import { NO_FINDINGS, type Finding, type Section } from './check.ts';
import type { PodSecuritySpec } from './policy-schema.ts';
import { isTemplate } from './subject.ts';

export function compilePodSecuritySection({ level, version }: PodSecuritySpec): Section {
  const judgePod = compilePodSecurity(level, version);
  return {
    name: 'podSecurity',
    checks: CHECK_IDS,
    judge(subject) {
      const findings = subject.pod ? judgePod(subject.pod) : NO_FINDINGS;
      if (findings.length === 0) return NO_FINDINGS;

      // A template's placeholder is not yet the container that will run.
      const placeholders = isTemplate(subject) ? allContainersOf(subject.pod?.spec).filter(isPlaceholder) : [];
      const unjudged = new Set<string | undefined>(placeholders.map(({ name }) => name));
      return findings
        .filter(({ container }) => container === undefined || !unjudged.has(container))
        .map((finding): Finding => ({
          ...finding,
          path: [...subject.podPath, ...(finding.path ?? [])],
          // A new container runs under the Pod's own settings, and can mount its volumes.
          recurs: finding.container === undefined ? 'with-any-container' : undefined,
        }));
    },
  };
}
