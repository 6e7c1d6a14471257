import { getField } from '@kube-usher/admission-types';
import type { DigestQuery } from '@kube-usher/kind-defaults';
import { createHash } from 'node:crypto';
import { answerChallenge } from './challenge.ts';
import { parseJson } from './docker-config.ts';
import { originOf, send, type Call, type Connection, type Reply } from './http.ts';
import { LookupError } from './lookup-error.ts';

/** Without the two list types, a registry answers with one platform's manifest. */
const MANIFEST_TYPES = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');

/** Twice what the distribution specification asks clients to expect. */
const MAX_MANIFEST_BYTES = 8 * 1024 * 1024;
const DIGEST = /^(?:sha256:[a-f0-9]{64}|sha512:[a-f0-9]{128})$/;

export interface Access {
  /** Tried in turn. With none, the look-up is anonymous. */
  readonly credentials: readonly string[];
  /** Added to the message when the registry refuses. */
  readonly remarks: readonly string[];
}

/** Asks the registry for the digest of a tag. Throws `LookupError`. */
export async function fetchDigest(query: DigestQuery, access: Access, connection: Connection): Promise<string> {
  const { registry, repository, tag } = query;
  const url = new URL(`/v2/${repository}/manifests/${tag}`, originOf(registry, connection.policy));
  // HEAD, because Docker Hub counts each GET against its pull limit.
  let call: Call = { method: 'HEAD', url, accept: MANIFEST_TYPES, maxBytes: MAX_MANIFEST_BYTES };
  const first = await send(call, connection);

  let reply = first;
  if (first.status === 401) {
    // A host that we were redirected to may have a token service of its own, but not the registry's credentials.
    const isOwn = first.url.origin === url.origin;
    const scope = isOwn ? `repository:${repository}:pull` : undefined;
    for (const basic of isOwn && access.credentials.length > 0 ? access.credentials : [undefined]) {
      const value = await answerChallenge(first, scope, basic, connection);
      if (value === undefined) continue;
      call = { ...call, authorization: { origin: first.url.origin, value } };
      reply = await send(call, connection);
      if (![401, 403, 404].includes(reply.status)) break;
    }
  }

  const stated = reply.headers['docker-content-digest'];
  if (reply.status === 200 && typeof stated === 'string' && DIGEST.test(stated)) return stated;
  // Older registries leave the header out, or do not answer HEAD.
  if ([200, 405, 501].includes(reply.status)) reply = await send({ ...call, method: 'GET' }, connection);
  if (reply.status === 200) return digestOfBody(reply);
  throw new LookupError([describeRefusal(reply, access), ...access.remarks].join('; '));
}

function digestOfBody({ url, headers, body }: Reply): string {
  if (getField(parseJson(body.toString()), 'schemaVersion') !== 2) {
    throw new LookupError(`${url.host} answered with something that is no image manifest`);
  }
  const digest = `sha256:${createHash('sha256').update(body).digest('hex')}`;
  const stated = String(headers['docker-content-digest']);
  if (stated.startsWith('sha256:') && stated !== digest) {
    throw new LookupError(`${url.host} sent a manifest that does not match its digest`);
  }
  return digest;
}

function describeRefusal({ url, status }: Reply, { credentials }: Access): string {
  if (status === 404) return `${url.host} has no such repository or tag (404)`;
  if (status !== 401 && status !== 403) return `${url.host} answered ${status}`;
  const tried = credentials.length > 0 ? 'with the credentials that we have' : 'and we have no credentials for it';
  return `${url.host} refused access (${status}) ${tried}`;
}
