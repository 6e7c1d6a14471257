export type Operation = 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT';

export interface GroupVersionKind {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
  readonly kind: string;
}

export interface GroupVersionResource {
  readonly group: string;
  readonly version: string;
  readonly resource: string;
}

export interface UserInfo {
  readonly username?: string;
  readonly uid?: string;
  readonly groups?: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ObjectMeta {
  /** Absent for a mutating webhook when the object has only `generateName`. */
  name?: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: OwnerReference[];
  finalizers?: string[];
}

/** Objects stay plain JSON, so fields that no type names are still there. */
export interface KubernetesObject {
  apiVersion?: string;
  kind?: string;
  metadata?: ObjectMeta;
}

interface RequestFields {
  readonly uid: string;
  /** What the webhook's rule matched, after any conversion. `requestKind` is what the user sent. */
  readonly kind: GroupVersionKind;
  readonly resource: GroupVersionResource;
  readonly subResource?: string;
  readonly requestKind?: GroupVersionKind;
  readonly requestResource?: GroupVersionResource;
  readonly requestSubResource?: string;
  readonly name?: string;
  /** Absent for cluster-scoped objects, except for a Namespace, where it is the Namespace's own name. */
  readonly namespace?: string;
  readonly userInfo?: UserInfo;
  readonly dryRun?: boolean;
  readonly options?: unknown;
}

export interface CreateRequest<T = KubernetesObject> extends RequestFields {
  readonly operation: 'CREATE';
  readonly object: T;
  readonly oldObject?: null;
}

export interface UpdateRequest<T = KubernetesObject> extends RequestFields {
  readonly operation: 'UPDATE';
  readonly object: T;
  readonly oldObject: T;
}

export interface DeleteRequest<T = KubernetesObject> extends RequestFields {
  readonly operation: 'DELETE';
  readonly object?: null;
  readonly oldObject: T;
}

export interface ConnectRequest extends RequestFields {
  readonly operation: 'CONNECT';
  /** The connection's options, such as `PodExecOptions`. */
  readonly object: KubernetesObject;
  readonly oldObject?: null;
}

export type AdmissionRequest<T = KubernetesObject> =
  CreateRequest<T> | UpdateRequest<T> | DeleteRequest<T> | ConnectRequest;

export interface AdmissionResponse {
  readonly uid: string;
  readonly allowed: boolean;
  readonly status?: { readonly code: number; readonly message: string; readonly reason?: string };
  readonly patchType?: 'JSONPatch';
  /** A JSON Patch, in base64. */
  readonly patch?: string;
  readonly warnings?: readonly string[];
  readonly auditAnnotations?: Readonly<Record<string, string>>;
}

export interface AdmissionReview<T = KubernetesObject> {
  readonly apiVersion: 'admission.k8s.io/v1';
  readonly kind: 'AdmissionReview';
  readonly request?: AdmissionRequest<T>;
  readonly response?: AdmissionResponse;
}

/** Whether the request is about a Namespace. It then carries that Namespace's name, though it is cluster-scoped. */
export function isNamespaceRequest({ resource }: Pick<AdmissionRequest, 'resource'>): boolean {
  return resource.resource === 'namespaces' && resource.group === '';
}
