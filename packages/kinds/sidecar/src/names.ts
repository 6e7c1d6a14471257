import { API_GROUP } from '@kube-usher/documents';

/** The label by which a namespace asks for injection. The API server does the selecting. */
export const INJECTION_LABELS: Readonly<Record<string, string>> = { 'sidecar-injection': 'enabled' };

export const INJECT_KEY = `${API_GROUP}/inject`;
export const SIDECARS_ANNOTATION = `${API_GROUP}/sidecars`;
export const STATUS_ANNOTATION = `${API_GROUP}/status`;

/** The lists in which a sidecar can have containers. */
export const LISTS = ['initContainers', 'containers'] as const;
export type List = (typeof LISTS)[number];
