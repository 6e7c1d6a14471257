import { isObject, quote } from '@kube-usher/admission-types';
import { CONTAINER_LISTS, type Container, type Pod, type Volume } from '@kube-usher/kubernetes';
import { CHECKS } from './catalogue.ts';
import { listOf, type Check, type Level, type Path, type Scope } from './check.ts';

const LATEST = 37;

/** Every policy version, oldest first. */
export const VERSIONS: readonly string[] = [
  ...Array.from({ length: LATEST + 1 }, (_, minor) => `v1.${minor}`),
  'latest',
];

export interface Finding {
  readonly check: string;
  /** Names the subject, what is wrong and the remedy. It holds no list index, so it survives a reordering. */
  readonly message: string;
  /** The field, from the root of the Pod. It may be one that is missing. */
  readonly path: Path;
  readonly container?: string;
  readonly volume?: string;
}

/**
 * Lists what keeps a Pod, or a Pod template, from a level, and stops once it has `limit` findings. API defaults need
 * not be applied.
 */
export type JudgePod = (pod: Pod, limit?: number) => Finding[];

export interface CheckSummary {
  readonly id: string;
  /** Whether the level and version have it. */
  readonly isOn: boolean;
  /** Whether its findings can name a container or a volume. */
  readonly namesContainers: boolean;
}

/** Every check of any level. */
export function checksOf(level: Level, version = 'latest'): CheckSummary[] {
  const on = checksIn(level, minorOf(version));
  return CHECKS.map((check) => ({
    id: check.id,
    isOn: on.includes(check),
    namesContainers: (check.container ?? check.volume) !== undefined,
  }));
}

function minorOf(version: string): number {
  if (!VERSIONS.includes(version)) throw new RangeError(`a policy version is v1.0 to v1.${LATEST}, or latest`);
  return Math.min(VERSIONS.indexOf(version), LATEST);
}

function checksIn(level: Level, minor: number): Check[] {
  return CHECKS.filter(({ since = 0, level: own }) => since <= minor && (own === level || own === 'baseline'));
}

export function compilePodSecurity(level: Level, version = 'latest'): JudgePod {
  const minor = minorOf(version);
  const checks = checksIn(level, minor);
  const onLinux = compileChecks(checks, minor);
  if (level === 'baseline' || minor < 25) return onLinux;
  const onWindows = compileChecks(
    checks.filter((check) => !check.linuxOnly),
    minor,
  );
  return (pod, limit) => (pod.spec?.os?.name === 'windows' ? onWindows : onLinux)(pod, limit);
}

function compileChecks(checks: readonly Check[], minor: number): JudgePod {
  const ofPod = checks.flatMap(({ id, pod }) => (pod ? [{ id, judge: pod }] : []));
  const ofContainer = checks.flatMap(({ id, container }) => (container ? [{ id, judge: container }] : []));
  const ofVolume = checks.flatMap(({ id, volume }) => (volume ? [{ id, judge: volume }] : []));

  return (pod, limit = Infinity) => {
    const findings: Finding[] = [];
    // Where the walk stands. Nothing is built from these until a check reports.
    let check = '';
    let list = '';
    let index = 0;
    let name = '';
    const scope: Scope = {
      pod,
      minor,
      report(path, text, container) {
        if (findings.length >= limit) return;
        if (list === '') {
          findings.push({ check, message: `the Pod ${text}`, path, ...(container !== undefined && { container }) });
          return;
        }
        const kind = list === 'volumes' ? 'volume' : 'container';
        const message = `${kind} ${quote(name)} ${text}`;
        findings.push({ check, message, path: ['spec', list, index, ...path], [kind]: name });
      },
    };
    const run = <T>(subject: T, judges: readonly { id: string; judge: (subject: T, scope: Scope) => void }[]): void => {
      for (const { id, judge } of judges) {
        check = id;
        judge(subject, scope);
      }
    };
    const runOnEach = <T extends Container | Volume>(
      subjects: readonly T[] | undefined,
      judges: Parameters<typeof run<T>>[1],
    ): void => {
      index = 0;
      for (const subject of listOf(subjects)) {
        if (findings.length >= limit) return;
        if (isObject(subject)) {
          name = typeof subject.name === 'string' ? subject.name : '';
          run(subject, judges);
        }
        index++;
      }
    };

    run(pod, ofPod);
    for (const containers of CONTAINER_LISTS) {
      list = containers;
      runOnEach(pod.spec?.[containers], ofContainer);
    }
    list = 'volumes';
    runOnEach(pod.spec?.volumes, ofVolume);
    return findings;
  };
}
