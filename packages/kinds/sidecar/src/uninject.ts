import { entriesOf, type Pod } from '@kube-usher/kubernetes';
import { splitOff } from './split-pod.ts';
import { readStatus } from './status.ts';

/** The Pod, or Pod template, less exactly what its status lists, and with its `image: auto` placeholders back. */
export function uninject<T extends Pod>(pod: T): T {
  const statuses = readStatus(pod);
  let own = splitOff(pod, statuses).own as T;
  const overrides = statuses.flatMap((status) => status.overrides ?? []);
  for (const { name, list, index, fields } of overrides.toSorted((a, b) => a.index - b.index)) {
    const containers = entriesOf(own.spec?.[list]).toSpliced(index, 0, { name, image: 'auto', ...fields });
    own = { ...own, spec: { ...own.spec, [list]: containers } };
  }
  return own;
}
