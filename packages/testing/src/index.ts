export type { ApiAccess, ApiClient, ApiReply } from './api-client.ts';
export { cachedFolder } from './cache.ts';
export { mountConfigMap } from './config-map.ts';
export { startControlPlane, type ControlPlane, type ControlPlaneOptions } from './control-plane.ts';
export { temporaryFolder, writeCertificate, type TemporaryFolder, type TestCertificate } from './files.ts';
export { callHttps, type HttpReply } from './http.ts';
export type { BusyboxImage } from './node/busybox-image.ts';
export { startCluster, type Cluster, type ClusterOptions } from './node/cluster.ts';
export type { NodeImage } from './node/guest-disk.ts';
export type { Network } from './node/network.ts';
export { freePort, startProcess, type RunningProcess } from './process.ts';
export { contextFor, reviewFor } from './reviews.ts';
export { eventually } from './wait.ts';
export {
  startWebhookProcess,
  webhookConfiguration,
  type WebhookProcess,
  type WebhookProcessOptions,
} from './webhook-process.ts';
