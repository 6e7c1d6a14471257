import { quote } from '@kube-usher/admission-types';
import { compileDocumentMatch, errorAt, suggest, type Resource } from '@kube-usher/documents';
import { allContainersOf, entriesOf } from '@kube-usher/kubernetes';
import { MatchConditionError, type Matcher, type Rule } from '@kube-usher/rule-matching';
import type { Finding, Section } from './check.ts';
import type { ExceptionSpec } from './exception-schema.ts';
import { MATCH_CHECK } from './judge.ts';
import type { Policy } from './policy.ts';
import type { ExceptionSummary } from './result.ts';
import { whyNotSidecar } from './sidecar-comparison.ts';
import type { SidecarFinder } from './sidecars.ts';
import { oncePerSubject, type Subject } from './subject.ts';

export interface Exception {
  /** `Kind/name`. */
  readonly id: string;
  readonly summary: ExceptionSummary;
  /** Why it does not cover a finding of its policy, or undefined when it does. Its expiry is not considered. */
  missOf(finding: Finding, subject: Subject): string | undefined;
}

const EVERYTHING: readonly Rule[] = [{ operations: ['*'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'] }];

export function compileException(
  resource: Resource<ExceptionSpec>,
  policies: readonly Policy[],
  findSidecar: SidecarFinder,
): Exception {
  const { id, name, spec, source } = resource;
  const checks = checksOf(resource, policies);
  const { missOf } = compileDocumentMatch(source, spec.match, EVERYTHING);
  const unmatchedFor = oncePerSubject((subject) => whyUnmatched(missOf, subject));
  const usersFor = oncePerSubject(usersOfVolumes);
  const compare = spec.sidecar === undefined ? undefined : findSidecar(spec.sidecar, source, ['spec', 'sidecar']);
  const expires = spec.expires === undefined ? undefined : new Date(spec.expires);

  return {
    id,
    summary: { name, policy: spec.policy, reason: spec.reason, expires, source },
    missOf(finding, subject) {
      if (checks && !checks.has(finding.check)) return `it does not name the check ${finding.check}`;
      if (spec.namespaces?.includes(subject.request.namespace ?? '') === false) return 'it is for other namespaces';
      const unmatched = unmatchedFor(subject);
      if (unmatched !== undefined || (!spec.containers && !compare)) return unmatched;

      // Those that would gain from an excuse.
      const owners =
        finding.container === undefined ? (usersFor(subject).get(finding.volume) ?? []) : [finding.container];
      if (owners.length === 0) return `it is for containers, and ${finding.check} is broken by the whole object`;
      for (const owner of owners) {
        if (spec.containers?.includes(owner) === false) return `it does not name the container ${quote(owner)}`;
        const why = compare && whyNotSidecar(compare(subject), owner, finding.volume);
        if (why !== undefined) return why;
      }
      return undefined;
    },
  };
}

/** The checks that it excuses. Undefined for all. */
function checksOf({ spec, source }: Resource<ExceptionSpec>, policies: readonly Policy[]): Set<string> | undefined {
  const sections = policies.filter(({ name }) => name === spec.policy).flatMap((policy) => policy.sections);
  if (sections.length === 0) {
    const names = policies.map(({ name }) => name);
    throw errorAt(source, ['spec', 'policy'], `there is no such policy; ${suggest(spec.policy, names)}`);
  }
  const meanings = meaningsOf(sections);
  const named = spec.checks?.flatMap((check, index) => {
    const meant = meanings.get(check);
    if (meant) return meant;
    const hint = suggest(check, [...meanings.keys()]);
    throw errorAt(source, ['spec', 'checks', index], `${spec.policy} has no such check; ${hint}`);
  });
  return named && new Set(named);
}

/** A policy's field stands for all its checks, and a control such as `capabilities` for its check at each level. */
function meaningsOf(sections: readonly Section[]): ReadonlyMap<string, readonly string[]> {
  const meanings = new Map([[MATCH_CHECK, [MATCH_CHECK]]]);
  const add = (name: string, check: string): unknown => meanings.set(name, [...(meanings.get(name) ?? []), check]);
  for (const { name, checks } of sections) {
    add(name, name);
    for (const check of checks) {
      for (const alias of [check, check.replace(/_(?:baseline|restricted)$/, ''), name]) add(alias, check);
    }
  }
  return meanings;
}

/** A condition that cannot be evaluated excuses nothing. */
function whyUnmatched(missOf: Matcher, { request, namespace }: Subject): string | undefined {
  try {
    return missOf(request, namespace)?.why;
  } catch (error) {
    if (error instanceof MatchConditionError) return error.message;
    throw error;
  }
}

/** By volume, the names of the containers that use it. */
function usersOfVolumes({ pod }: Subject): ReadonlyMap<string | undefined, readonly string[]> {
  const users = new Map<string, Set<string>>();
  for (const { name, volumeMounts, volumeDevices } of allContainersOf(pod?.spec)) {
    for (const { name: volume } of [...entriesOf(volumeMounts), ...entriesOf(volumeDevices)]) {
      if (typeof volume === 'string') users.set(volume, (users.get(volume) ?? new Set<string>()).add(name));
    }
  }
  return new Map([...users].map(([volume, names]) => [volume, [...names]]));
}
