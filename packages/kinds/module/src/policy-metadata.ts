import { errorAt, ruleSchema } from '@kube-usher/documents';
import { requestFor } from '@kube-usher/kubernetes';
import { compileRules } from '@kube-usher/rule-matching';
import { GuestError, type CompiledGuest } from '@kube-usher/wapc';
import * as z from 'zod';
import type { RunnerSource } from './runner.ts';

const SECTION = 'io.kubewarden.metadata';
const WAPC = 'kubewarden-wapc';

const metadataSchema = z.object({
  executionMode: z.string().nullish(),
  policyType: z.string().nullish(),
  contextAwareResources: z.array(z.object({ apiVersion: z.string(), kind: z.string() })).nullish(),
  /** What policies had before `contextAwareResources`. */
  contextAware: z.boolean().nullish(),
  hostCapabilities: z.array(z.string()).nullish(),
  rules: z.array(ruleSchema.loose()).catch([]),
});

/** Refuses a policy that we cannot run, or that would never see what it is written for. Metadata is optional. */
export function checkMetadata(guest: CompiledGuest, { source, spec }: RunnerSource): void {
  const metadata = readMetadata(guest);
  const { executionMode, policyType, rules } = metadata;
  const mode = executionMode ?? modeByExports(guest);
  if (mode !== WAPC) {
    throw new GuestError('invalid', `its execution mode is "${mode}", and only "${WAPC}" is supported`);
  }
  if (policyType === 'raw')
    throw new GuestError('invalid', 'it is a "raw" policy, which does not judge Kubernetes requests');

  const needs = unsupportedNeeds(metadata);
  if (needs.length > 0) {
    throw new GuestError(
      'invalid',
      `it needs host calls that are not supported: its metadata has ${needs.join(', and ')}`,
    );
  }

  const verdictOf = compileRules(rules);
  const judgesPods = (['CREATE', 'UPDATE'] as const).some(
    (operation) => verdictOf(requestFor({ apiVersion: 'v1', kind: 'Pod' }, { operation })) === 'match',
  );
  if (spec.match?.rules || rules.length === 0 || judgesPods) return;
  const remedy = `the default is Pods, and the policy's own are ${JSON.stringify(rules)}`;
  throw errorAt(source, ['spec', 'match', 'rules'], `is required: ${remedy}`);
}

function unsupportedNeeds(metadata: z.output<typeof metadataSchema>): string[] {
  const kinds = (metadata.contextAwareResources ?? []).map(({ apiVersion, kind }) => `${apiVersion} ${kind}`);
  const calls = (metadata.hostCapabilities ?? []).filter((name) => !name.startsWith('tracing/'));
  return [
    ...(kinds.length > 0 ? [`contextAwareResources [${kinds.join(', ')}]`] : []),
    ...(metadata.contextAware ? ['contextAware: true'] : []),
    ...(calls.length > 0 ? [`hostCapabilities [${calls.join(', ')}]`] : []),
  ];
}

function readMetadata(guest: CompiledGuest): z.output<typeof metadataSchema> {
  try {
    return metadataSchema.parse(JSON.parse(guest.section(SECTION) ?? '{}'));
  } catch {
    throw new GuestError('invalid', `its ${SECTION} section cannot be read`);
  }
}

function modeByExports({ exports }: CompiledGuest): string {
  if (exports.includes('__guest_call')) return WAPC;
  if (exports.some((name) => name.startsWith('opa_'))) return 'opa';
  return exports.includes('_start') ? 'wasi' : WAPC;
}
