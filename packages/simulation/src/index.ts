export { strayFieldsIn } from './decoding.ts';
export { compileMutators, type Engines, type Mutators } from './engines.ts';
export {
  createInventory,
  INVENTORY_KINDS,
  namespaceIn,
  namespaceNameIn,
  requestIn,
  type Inventory,
} from './inventory.ts';
export { pairEntries } from './pair-entries.ts';
export { withoutSidecars } from './placeholders.ts';
export { describeRefusal, violationsIn, type Refusal } from './refusals.ts';
export { createSimulator, type Admission, type AdmitOptions, type Simulator } from './simulator.ts';
export { chartSelectors, EXCLUDED_NAMESPACES, WEBHOOK_NAMES } from './webhooks.ts';
export type { Call, Selectors, WebhookName } from './webhooks.ts';
export { withWorkloadWarnings, type WarningOptions } from './workload-warning.ts';
