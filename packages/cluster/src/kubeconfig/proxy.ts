import { BlockList, isIP } from 'node:net';

/** Go sends no call to these through a proxy, whatever `NO_PROXY` says. */
const LOOPBACK = ['127.0.0.0/8', '::1'];

/**
 * The proxy that the environment names for a server, by kubectl's rules. The client library does not look at the
 * environment, and Node's own support knows no CIDR ranges, which are how a cluster is usually left out.
 */
export function proxyFor(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const setting = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const isSecure = server.protocol === 'https:';
  const proxy = setting(isSecure ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  const host = server.hostname.replace(/^\[|\]$/g, '');
  const port = server.port || (isSecure ? '443' : '80');
  const exceptions = [...LOOPBACK, ...setting('NO_PROXY').toLowerCase().split(',')];
  if (!proxy || host === 'localhost' || exceptions.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

/** An entry is `*`, a CIDR range, or an address or a domain with an optional port. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network !== undefined) return isInRange(host, network, Number(bits));

  const [, name = entry, onlyPort = port] = /^\[(.+)\]:(\d+)$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (name === '' || onlyPort !== port) return false;
  if (isIP(name) || isIP(host)) return isInRange(host, name);
  // A leading dot stands for the subdomains alone.
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

function isInRange(host: string, network: string, bits?: number): boolean {
  const [family, width] = isIP(network) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  if (!isIP(host) || isIP(host) !== isIP(network) || (bits ?? width) > width) return false;
  const range = new BlockList();
  range.addSubnet(network, bits ?? width, family);
  return range.check(host, family);
}
