import { getField } from '@kube-usher/admission-types';
import { parseDockerConfig, type Login } from './docker-config.ts';
import { unreachable } from './lookup-error.ts';

/** Reads an object by its API path. It gives undefined for 404, and other failures have a `status`. */
export type ReadObject = (path: string, signal: AbortSignal) => Promise<unknown>;

export interface PullSecrets {
  readonly logins: readonly Login[];
  /** Why a Secret was passed over, for when the registry then refuses us. */
  readonly remarks: readonly string[];
}

const NAME = /^[a-z0-9][-a-z0-9.]{0,252}$/;
const KEYS = new Map<unknown, string>([
  ['kubernetes.io/dockerconfigjson', '.dockerconfigjson'],
  ['kubernetes.io/dockercfg', '.dockercfg'],
]);

/** A Secret that is missing or unusable is passed over, as the kubelet does. */
export async function readPullSecrets(
  namespace: string,
  names: readonly string[],
  read: ReadObject | undefined,
  signal: AbortSignal,
): Promise<PullSecrets> {
  if (!read) return { logins: [], remarks: ['pull secrets cannot be read with no cluster'] };

  const results = await Promise.all(
    names.map(async (name): Promise<Login[] | string> => {
      try {
        const isValid = NAME.test(namespace) && NAME.test(name);
        const secret = isValid ? await read(`/api/v1/namespaces/${namespace}/secrets/${name}`, signal) : undefined;
        if (secret === undefined) return `pull secret ${name} does not exist`;
        return loginsIn(secret) ?? `pull secret ${name} holds no Docker config`;
      } catch (error) {
        if ((error as { status?: number }).status === 403) return `the defaulter may not read pull secret ${name}`;
        throw unreachable(`the API server did not give pull secret ${name}`);
      }
    }),
  );
  return {
    logins: results.filter((result) => typeof result !== 'string').flat(),
    remarks: results.filter((result) => typeof result === 'string'),
  };
}

function loginsIn(secret: unknown): Login[] | undefined {
  const data = getField(getField(secret, 'data'), KEYS.get(getField(secret, 'type')) ?? '');
  try {
    return typeof data === 'string' ? parseDockerConfig(Buffer.from(data, 'base64').toString()) : undefined;
  } catch {
    return undefined;
  }
}
