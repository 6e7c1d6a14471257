export type { ClusterAccess, FlagDefinition, NamespacedCache, Services, WebhookDefinition } from './definition.ts';
export { runWebhook, type Program } from './run.ts';
export type { Logger } from './server/index.ts';
