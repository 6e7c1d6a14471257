import type { PodGroup } from './pod-groups.ts';

const ROLLING = ['Deployment', 'StatefulSet', 'DaemonSet'];

/**
 * A shell command that gives the group new Pods, or a shell comment where there is no safe one. `flags` are for kubectl.
 * Anyone can write an owner's name, so every word is quoted as needed.
 */
export function restartAdvice(group: PodGroup<unknown>, flags: readonly string[] = []): string {
  const { namespace = '', workload, example, count } = group;
  const kubectl = (...words: string[]): string => ['kubectl', ...flags, '-n', namespace, ...words].map(quote).join(' ');
  if (ROLLING.includes(workload.kind))
    return kubectl('rollout', 'restart', `${workload.kind.toLowerCase()}/${workload.name}`);
  if (workload.kind === 'Pod') return '# no controller would replace it: delete it, and create it again';
  if (workload.kind === 'Job' || workload.kind === 'CronJob') return '# let it finish: the next run gets new Pods';
  return kubectl('delete', `pod/${example}`) + (count > 1 ? ' # then the others, one at a time' : '');
}

function quote(word: string): string {
  return /^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
