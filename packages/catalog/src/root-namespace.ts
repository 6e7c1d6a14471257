import { quote } from '@kube-usher/admission-types';
import { API_GROUP, errorAt, type Resource } from '@kube-usher/documents';
import { DEFAULT_ROOT_NAMESPACE } from './options.ts';

/**
 * A document of ours holds in every namespace. One that names some team's namespace was likely meant for that team
 * alone, so it is refused: neither applying it everywhere nor narrowing it may happen in silence.
 */
export function inRootNamespace<Spec>(document: Resource<Spec>, root = DEFAULT_ROOT_NAMESPACE): Resource<Spec> {
  const { group, kind, namespace, source } = document;
  if (group !== API_GROUP || namespace === undefined || namespace === root) return document;
  const field = kind === 'Exception' ? 'spec.namespaces' : 'spec.match.namespaceSelector';
  throw errorAt(
    source,
    ['metadata', 'namespace'],
    `is ${quote(namespace)}, and the document would hold in every namespace. If it should, remove the field or give the root namespace, ${quote(root)} (--root-namespace). If it should not, remove the field and select the namespace in ${field}`,
  );
}
