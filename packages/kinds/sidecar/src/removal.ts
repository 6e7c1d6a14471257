// Decides what the injector may take out of a Pod. A forged status could otherwise strip another webhook's work.
import { quote, TextMap } from '@kube-usher/admission-types';
import { beginStep, listSome } from '@kube-usher/engine';
import { containersOf, entriesOf, textOf } from '@kube-usher/kubernetes';
import { entryPointer, markOf, splitAddition, stepsOf, withMark } from './additions.ts';
import { additionsOf, setOf, withoutFalseClaims, type ClaimTest, type TestedPod } from './claims.ts';
import { LISTS } from './names.ts';
import type { RenderedSidecar } from './render.ts';
import type { InjectionReport } from './report.ts';
import type { SidecarSet } from './selection.ts';
import type { Version } from './sidecar.ts';
import { listedVersionOf, tryRendering, type SplitPod } from './split-pod.ts';

const MAX_NAMED = 3;

/**
 * The Pod taken apart by those claims that the configuration bears out. `versions` are the sidecars that it is to have.
 * Warns of the rest, which stays in the Pod.
 */
export function withRemovableClaims(
  claimed: SplitPod,
  versions: readonly Version[],
  configured: SidecarSet,
  report: InjectionReport,
): TestedPod {
  const tested = withoutFalseClaims(claimed, (subject) => removalTestFor(subject, versions, configured));
  beginStep();
  const pointers = tested.left.flatMap(({ added }) => added).map((claim) => quote(splitAddition(claim).pointer));
  if (pointers.length > 0) {
    report.warn(
      `what no Sidecar renders is left in the Pod, though its status lists it; remove it with usher uninject: ${listSome(pointers, MAX_NAMED)}`,
    );
  }
  return tested;
}

function removalTestFor(subject: SplitPod, versions: readonly Version[], configured: SidecarSet): ClaimTest {
  const render = (version: Version): RenderedSidecar[] => {
    const rendering = tryRendering(version, subject);
    return rendering instanceof Error ? [] : [rendering];
  };
  const replaced = setOf(versions.flatMap(render).flatMap((sidecar) => pointersOf(sidecar, subject)));
  const unwanted = configured.all.filter(
    ({ name }) => subject.statuses.some((one) => one.name === name) && !versions.some((one) => one.name === name),
  );
  const rendered = setOf(
    unwanted
      .flatMap((sidecar) => render(listedVersionOf(sidecar, subject)))
      .flatMap((one) => additionsOf(one, subject)),
  );
  const outlines = configured.all.flatMap(({ stable, canary }) => [
    stable.outline,
    ...(canary ? [canary.outline] : []),
  ]);

  const mounted = setOf(
    containersOf(subject.own.spec).flatMap(({ volumeMounts }) =>
      entriesOf(volumeMounts).map(({ name }) => entryPointer('volumes', textOf(name))),
    ),
  );
  const isRemovable = (pointer: string): boolean => {
    const value = subject.found.get(pointer);
    // Without a volume that a remaining container mounts, the Pod would be invalid.
    if (value === undefined || mounted.has(pointer)) return false;
    const mark = markOf(stepsOf(pointer).at(-2), value);
    return rendered.has(withMark(pointer, mark)) || outlines.some((outline) => outline.couldAdd(pointer, value));
  };

  // A status may list one large value many times.
  const known = new TextMap<boolean>();
  return (claim) => {
    const { pointer } = splitAddition(claim);
    const verdict = known.get(pointer) ?? (replaced.has(pointer) || isRemovable(pointer));
    known.set(pointer, verdict);
    return verdict;
  };
}

/** A new `placement` moves a container to the other list, so both places count. */
function pointersOf(sidecar: RenderedSidecar, subject: SplitPod): string[] {
  return [
    ...additionsOf(sidecar, subject).map((addition) => splitAddition(addition).pointer),
    ...sidecar.containers.flatMap(({ container }) => LISTS.map((list) => entryPointer(list, container.name))),
  ];
}
