import { getField, isObject } from '@kube-usher/admission-types';

/** One entry of a Docker config. */
export interface Login {
  readonly host: RegExp;
  /** Empty for the whole registry. */
  readonly path: string;
  /** `user:password` in base64, as Basic authentication sends it. */
  readonly basic: string;
}

const DOCKER_HUB = ['index.docker.io', 'registry-1.docker.io'];

/** Reads a `config.json`, or the older `.dockercfg` that has no `auths` around its entries. The most specific come first. */
export function parseDockerConfig(text: string): Login[] {
  const config = parseJson(text.replace(/^\uFEFF/, ''));
  if (!isObject(config)) throw new Error('it is not a JSON object');
  return Object.entries(isObject(config.auths) ? config.auths : config)
    .flatMap(([address, entry]) => {
      const basic = basicOf(entry);
      const [host = '', ...segments] = address.replace(/^https?:\/\//, '').split('/');
      // `docker login` writes the API's version where a path would stand.
      const path = segments.join('/').replace(/^v[12](?:\/|$)|\/$/g, '');
      return basic === undefined ? [] : [{ host: host.toLowerCase(), path, basic }];
    })
    .sort((a, b) => b.path.length - a.path.length || Number(a.host.includes('*')) - Number(b.host.includes('*')))
    .map((login) => ({ ...login, host: hostPattern(DOCKER_HUB.includes(login.host) ? 'docker.io' : login.host) }));
}

/** The credentials to try for a repository, in order. */
export function credentialsFor(logins: readonly Login[], registry: string, repository: string): string[] {
  const fits = ({ host, path }: Login): boolean =>
    host.test(registry) && (path === '' || `${repository}/`.startsWith(`${path}/`));
  return [...new Set(logins.filter(fits).map(({ basic }) => basic))];
}

/** Undefined for what is no JSON. The parser's own message would quote the text, which holds credentials. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function basicOf(entry: unknown): string | undefined {
  const [auth, username, password] = ['auth', 'username', 'password'].map((key) => getField(entry, key));
  if (typeof auth === 'string' && auth !== '') return Buffer.from(auth, 'base64').toString('base64');
  if (typeof username !== 'string' || typeof password !== 'string') return undefined;
  return Buffer.from(`${username}:${password}`).toString('base64');
}

/** As for the kubelet, `*` stands for text within one label. Only a label's first counts, so nothing can backtrack far. */
function hostPattern(host: string): RegExp {
  const labels = host.split('.').map((label) => label.replace(/[^\w-]/g, '\\$&').replace('\\*', '[^.:]*'));
  return new RegExp(`^${labels.join('\\.')}$`);
}
