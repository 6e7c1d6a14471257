import { getField } from '@kube-usher/admission-types';
import { parseJson } from './docker-config.ts';
import { parseUrl, send, type Connection, type Reply } from './http.ts';
import { LookupError } from './lookup-error.ts';

const MAX_TOKEN_BYTES = 64 * 1024;

/** A scheme's name, or a parameter with a bare or quoted value. */
const CHALLENGE_PART = /([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g;

/** The challenges of a `WWW-Authenticate` header: each scheme in lower case, with its parameters. */
function parseChallenges(header: string): Map<string, Map<string, string>> {
  const challenges = new Map<string, Map<string, string>>();
  let parameters = new Map<string, string>();
  for (const [, name = '', quoted, bare] of header.matchAll(CHALLENGE_PART)) {
    const value = quoted?.replace(/\\(.)/g, '$1') ?? bare;
    if (value !== undefined) parameters.set(name.toLowerCase(), value);
    else challenges.set(name.toLowerCase(), (parameters = new Map<string, string>()));
  }
  return challenges;
}

/**
 * The `Authorization` value that answers a 401, or undefined when these credentials get none. Without `scope`, the
 * challenge's own is used.
 */
export async function answerChallenge(
  refusal: Reply,
  scope: string | undefined,
  basic: string | undefined,
  connection: Connection,
): Promise<string | undefined> {
  const challenges = parseChallenges(refusal.headers['www-authenticate'] ?? '');
  const bearer = challenges.get('bearer');
  const realm = bearer?.get('realm');
  if (!bearer || realm === undefined) return basic && challenges.has('basic') ? `Basic ${basic}` : undefined;

  const url = parseUrl(realm, refusal.url);
  for (const [key, value] of Object.entries({ service: bearer.get('service'), scope: scope ?? bearer.get('scope') })) {
    if (value !== undefined) url.searchParams.set(key, value);
  }
  const authorization = basic === undefined ? undefined : { origin: url.origin, value: `Basic ${basic}` };
  const call = { method: 'GET', url, accept: 'application/json', authorization, maxBytes: MAX_TOKEN_BYTES } as const;
  const { status, body } = await send(call, connection);
  if (status === 401 || status === 403) return undefined;

  const grant = status === 200 ? parseJson(body.toString()) : undefined;
  const token = [getField(grant, 'token'), getField(grant, 'access_token')].find(Boolean);
  if (typeof token === 'string' && /^[!-~]+$/.test(token)) return `Bearer ${token}`;
  throw new LookupError(`${url.host} answered ${status} and gave no token`);
}
