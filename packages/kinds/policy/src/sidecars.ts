import { compileDefaults } from '@kube-usher/kind-defaults';
import { errorAt, suggest, type Configuration, type Path, type SourceDocument } from '@kube-usher/documents';
import { compileInjector } from '@kube-usher/kind-sidecar';
import { compareWithSidecar, type Compare, type Engines } from './sidecar-comparison.ts';
import { oncePerSubject } from './subject.ts';

/** The sidecar whose name stands at `path`. Throws a `DocumentError` when there is none. */
export type SidecarFinder = (name: string, source: SourceDocument, path: Path) => Compare;

/** No registry is asked. The answer only shows which images the defaulter would pin. */
const SOME_DIGEST = { digest: `sha256:${'0'.repeat(64)}` };

/** Compiles the folder's `Sidecar` and `Defaults` documents, but only once a document names a sidecar. */
export function sidecarsOf(configuration: Configuration): SidecarFinder {
  let engines: Engines | undefined;
  const comparers = new Map<string, Compare>();
  return (name, source, path) => {
    engines ??= {
      injector: compileInjector(configuration),
      defaulter: compileDefaults(configuration, { digestOf: () => SOME_DIGEST }),
    };
    const names = engines.injector.sidecars.map((sidecar) => sidecar.name);
    if (!names.includes(name)) throw errorAt(source, path, `there is no such Sidecar; ${suggest(name, names)}`);
    const compare = comparers.get(name) ?? comparerFor(name, engines);
    comparers.set(name, compare);
    return compare;
  };
}

function comparerFor(name: string, engines: Engines): Compare {
  return oncePerSubject((subject) => compareWithSidecar(name, subject, engines));
}
