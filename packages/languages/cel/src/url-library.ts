import { isIPv6 } from 'node:net';
import { unescape } from 'node:querystring';
import { succeeds } from './absorb.ts';
import { charge } from './cost.ts';
import { fail } from './errors.ts';
import type { Library } from './library.ts';
import { toBytes } from './literals.ts';
import { Box, setEntry, type Entries } from './values.ts';

/**
 * A URL as Go reads it. The WHATWG parser would give other answers: it lowers the host's case, drops a default port,
 * resolves `..` and takes a backslash for a slash.
 */
interface Url {
  readonly canonical: string;
  readonly scheme: string;
  readonly host: string;
  readonly path: string;
  readonly query: string;
}

const BAD_ESCAPE = /%(?![\da-f]{2})/i;
const PORT = /:(\d*)$/;

function escapePath(path: string): string {
  if (!/[^\w.~!$&'()*+,;=:@[\]%/-]/.test(path)) return path;
  charge(5 * path.length);
  return toBytes(path)
    .replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)))
    .replace(/[^\w.~$&+,/:;=@-]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
}

function readHost(authority: string, invalid: (cause: string) => never): string {
  const at = authority.lastIndexOf('@');
  const [user, host] = [authority.slice(0, Math.max(at, 0)), authority.slice(at + 1)];
  if (/[^\w.:~!$&'()*+,;=%@-]/.test(user) || BAD_ESCAPE.test(user)) invalid('net/url: invalid userinfo');
  if (host.startsWith('[')) {
    const [, address = ''] = /^\[([^\]]*)\](?::\d*)?$/.exec(host) ?? [];
    if (!isIPv6(address.replace('%25', '%'))) invalid('invalid IPv6 host');
  } else if (host.includes(':') && !PORT.test(host)) invalid('invalid port after host');
  if (/[^\w.~!$&'()*+,;=:[\]<>"%\u0080-\uffff-]|%(?!25|[89a-f][\da-f])/i.test(host)) {
    invalid('invalid character in host name');
  }
  return unescape(host);
}

/** Accepts an absolute URL or an absolute path. A request's URL has no fragment, so there `#` is ordinary. */
function read(text: string, isRequest: boolean, invalid: (cause: string) => never): Url {
  const [, scheme = '', rest = '', query = ''] = /^(?:([a-z][a-z\d+.-]*):)?([^?]*)\??(.*)$/is.exec(text) ?? [];
  const parts = { scheme: scheme.toLowerCase(), host: '', path: '', query };
  const canonical = parts.scheme + text.slice(scheme.length);
  if (text === '*') return { ...parts, canonical, path: text };
  if (!rest.startsWith('/')) return scheme ? { ...parts, canonical } : invalid('invalid URI for request');

  const hasAuthority = scheme !== '' || (!isRequest && !rest.startsWith('///'));
  const [, authority = '', path = rest] = (hasAuthority ? /^\/\/([^/]*)(.*)$/s.exec(rest) : null) ?? [];
  if (BAD_ESCAPE.test(path)) invalid('invalid URL escape');
  return { ...parts, canonical, host: readHost(authority, invalid), path: escapePath(path) };
}

/** The cause does not quote the text, which may hold a password. */
export function checkRequestUrl(text: string, invalid: (cause: string) => never): void {
  charge(8 + text.length / 5);
  if (text === '') invalid('empty url');
  if (/[^ -~\u0080-\uffff]/.test(text)) invalid('net/url: invalid control character in URL');
  read(text, true, invalid);
}

function invalidUrl(cause: string): never {
  return fail(`URL parse error during conversion from string: ${cause}`);
}

function url(text: string): Url {
  checkRequestUrl(text, invalidUrl);
  const [beforeFragment = ''] = text.split('#', 1);
  const fragment = text.slice(beforeFragment.length);
  if (BAD_ESCAPE.test(fragment)) invalidUrl('invalid URL escape');
  const parsed = read(beforeFragment, false, invalidUrl);
  return { ...parsed, canonical: parsed.canonical + fragment };
}

function queryOf({ query }: Url): Box {
  charge(query.length / 2);
  const values = new Map<string, string[]>();
  const pairs = query.split('&').filter((pair) => !pair.includes(';') && !BAD_ESCAPE.test(pair));
  for (const [key, value] of new URLSearchParams(`?${pairs.join('&')}`)) {
    if (!values.get(key)?.push(value)) values.set(key, [value]);
  }
  const entries: Entries = new Map();
  for (const [key, list] of values) setEntry(entries, key, list);
  return new Box('map', entries);
}

export function urlLibrary(): Library {
  const hostOf = ({ host }: Url): string => {
    charge(host.length / 10);
    return host;
  };
  return {
    'url(string): url': url,
    'isURL(string): bool': (text: string) => succeeds(() => checkRequestUrl(text, invalidUrl)),
    '.getScheme(url): string': ({ scheme }: Url) => scheme,
    '.getHost(url): string': hostOf,
    '.getHostname(url): string': (parsed: Url) =>
      hostOf(parsed)
        .replace(PORT, '')
        .replace(/^\[(.*)\]$/, '$1'),
    '.getPort(url): string': (parsed: Url) => PORT.exec(hostOf(parsed))?.[1] ?? '',
    '.getEscapedPath(url): string': ({ path }: Url) => path,
    '.getQuery(url): map<string, list<string>>': queryOf,
  };
}
