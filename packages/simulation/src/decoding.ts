// What the API server finds as it decodes an object, before any webhook is called.
import { getField, isObject, type KubernetesObject } from '@kube-usher/admission-types';
import { formatPath, suggest, type Path } from '@kube-usher/documents';
import {
  conform,
  elementType,
  FieldTypeError,
  isPod,
  memberType,
  podTemplatePath,
  servedVersions,
  unknownFields,
  unpadded,
  type FieldType,
} from '@kube-usher/kubernetes';
import type { Inventory } from './inventory.ts';
import type { Refusal } from './refusals.ts';

/** The type of the parts whose fields we know: any object's metadata, and a Pod or a Pod template. */
function knownTypeOf(object: KubernetesObject): FieldType {
  if (isPod(object)) return 'Pod';
  const rest = podTemplatePath(object)?.reduceRight<FieldType>((inner, step) => ({ [step]: inner }), 'Pod');
  return { metadata: 'ObjectMeta', ...(rest as object | undefined) };
}

/** No custom resource can be in these, so a kind that we do not know is a slip, and would pass every policy unseen. */
const CLOSED_GROUPS = ['', 'apps', 'batch', 'extensions'];

export interface Decoding {
  /** A kind that no cluster serves, and values of the wrong type, such as a label that YAML has read as a number. */
  readonly refusals: readonly Refusal[];
  /** Whether every list and object is one. The webhooks can then have their say too, so that one run shows all. */
  readonly hasShape: boolean;
}

interface Mistake {
  readonly message: string;
  readonly isOfShape?: boolean;
}

export function decode(object: KubernetesObject, inventory: Inventory): Decoding {
  const mistakes: Mistake[] = [];
  const resource = inventory.resourceOf(object);
  // The version of a kind that only the cluster has told us of cannot be checked.
  const versions = CLOSED_GROUPS.includes(resource.group) ? servedVersions(resource) : undefined;
  if (
    versions &&
    (resource.namespaced === undefined || (versions.length > 0 && !versions.includes(resource.version)))
  ) {
    mistakes.push({ message: `Kubernetes has no kind ${object.kind ?? ''} in ${object.apiVersion ?? ''}` });
  }
  visit(object, knownTypeOf(object), [], mistakes);
  return {
    refusals: mistakes.map(({ message }) => ({ policy: 'kube-apiserver', message })),
    hasShape: !mistakes.some(({ isOfShape }) => isOfShape),
  };
}

function isComposite(type: FieldType): boolean {
  return typeof type !== 'string' || /^[A-Z]|[\]}]$/.test(type);
}

function visit(value: unknown, type: FieldType, path: (string | number)[], mistakes: Mistake[]): void {
  if (value == null || type === 'any' || type === typeof value) return;
  const inner = (step: string | number, field: unknown, fieldType: FieldType): void => {
    path.push(step);
    visit(field, fieldType, path, mistakes);
    path.pop();
  };
  const item = elementType(type, '[]');
  if (Array.isArray(value) && item !== undefined) {
    value.forEach((entry, index) => inner(index, entry, item));
    return;
  }
  if (isObject(value) && item === undefined && isComposite(type)) {
    for (const key in value) inner(key, value[key], memberType(type, key));
    return;
  }
  try {
    const decoded = conform(type === 'quantity' ? unpadded(value) : value, type);
    if (decoded !== value && type === 'string') throw new FieldTypeError('must be a string; put it in quotes');
  } catch (error) {
    if (!(error instanceof FieldTypeError)) throw error;
    mistakes.push({
      message: `${formatPath(path)} ${error.message}`,
      isOfShape: isComposite(type) || typeof value === 'object',
    });
  }
}

/** The fields of a Pod or a Pod template that Kubernetes does not have. */
export function strayFieldsIn(object: KubernetesObject): string[] {
  const at: Path | undefined = isPod(object) ? [] : podTemplatePath(object);
  const pod = (at as readonly string[] | undefined)?.reduce<unknown>(getField, object);
  return unknownFields(pod, 'Pod', at).map(
    ({ path, known }) =>
      `${formatPath(path)} is not a field that Kubernetes has; ${suggest(String(path.at(-1)), known)}`,
  );
}
