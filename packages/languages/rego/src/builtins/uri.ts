// URIs as Go's `url.Parse` reads them. The `URL` class follows browsers instead, and changes what it reads.
import { charge } from '../budget.ts';
import type { Value } from '../values/value.ts';
import { builtin, text, validity, type Library } from './builtin.ts';
import { decodePercents } from './encodings.ts';

const PARTS = /^(?:([A-Za-z][A-Za-z\d+.-]*):)?(?:\/\/([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/s;
const USER = /^[\w.:~!$&'()*+,;=%@-]*$/;
const HOST = /^(?:\[([\da-fA-F:.]+(?:%25[\w.~-]+)?)\]|([\w.~!$&'()*+,;=<>"\u0080-\uffff-]*))(?::(\d*))?$/;
/** What Go would spell otherwise: an escape that is needless or in lower case, or a character that needs one. */
const UNUSUAL_PATH = /%(?:[46][1-9A-F]|[57][\dA]|3[\dABD]|2[46B-F]|40|5F|7E|[a-f].|.[a-f])|[^\w.~$&+,/:;=@%-]/;

function parse(uri: string): Value | undefined {
  charge(40);
  const [, scheme = '', authority, rawPath = '', query = '', rawFragment = ''] = PARTS.exec(uri) ?? [];
  if (/[^ -~\u0080-\uffff]/.test(uri.split('#', 1)[0] ?? '')) return undefined;
  const isRootless = authority === undefined && !rawPath.startsWith('/');
  if (isRootless && scheme === '' && /^[^/]*:/.test(rawPath)) return undefined;
  const at = authority?.lastIndexOf('@') ?? -1;
  const user = authority?.slice(0, Math.max(at, 0)) ?? '';
  const host = HOST.exec(authority?.slice(at + 1) ?? '');
  // What follows the scheme in `mailto:a@b` is no path.
  const path = isRootless && scheme !== '' ? '' : decodePercents(rawPath);
  const fragment = decodePercents(rawFragment);
  if (!host || !USER.test(user) || [path, fragment, decodePercents(user)].includes(undefined)) return undefined;
  const fields = {
    scheme: scheme.toLowerCase(),
    hostname: host[1]?.replace('%25', '%') ?? host[2],
    port: host[3],
    path,
    raw_path: path && UNUSUAL_PATH.test(rawPath) ? rawPath : path,
    raw_query: query,
    fragment,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
}

export const uris: Library = {
  'uri.parse': builtin([text], parse),
  'uri.is_valid': validity((uri) => (uri === '' ? undefined : parse(uri))),
};
