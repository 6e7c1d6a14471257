import { API_GROUP } from '@kube-usher/documents';

export const SIDECARS_ANNOTATION = `${API_GROUP}/sidecars`;

/** The lists in which a sidecar can have containers. */
export const LISTS = ['initContainers', 'containers'] as const;
export type List = (typeof LISTS)[number];
