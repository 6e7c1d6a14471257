import { toJson, type KubernetesObject } from '@kube-usher/admission-types';
import { execFile } from 'node:child_process';
import { Agent } from 'node:https';
import { callHttps } from './http.ts';

export interface ApiReply<T> {
  readonly status: number;
  /** The object, or on failure a `Status` with its `message`. */
  readonly body: T & { readonly message?: string };
  readonly warnings: readonly string[];
}

export interface ApiClient {
  /** One call as the administrator. A refusal is a reply, not an error. PATCH sends a JSON merge patch. */
  request<T = KubernetesObject>(
    method: string,
    path: string,
    body?: unknown,
    headers?: Readonly<Record<string, string>>,
  ): Promise<ApiReply<T>>;
  /** Runs kubectl as the administrator, and resolves to what it printed. */
  kubectl(args: readonly string[], input?: string): Promise<string>;
  /** Creates or updates objects with `kubectl apply --server-side`. */
  apply(...objects: readonly unknown[]): Promise<void>;
}

export interface ApiAccess {
  readonly url: string;
  readonly ca: string;
  readonly token: string;
  readonly kubeconfig: string;
}

export function createApiClient(access: ApiAccess): ApiClient {
  const { url, token, kubeconfig } = access;
  const agent = new Agent({ keepAlive: true });

  const kubectl: ApiClient['kubectl'] = (args, input = '') =>
    new Promise((resolve, reject) => {
      const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${kubeconfig}.cache`];
      const child = execFile('kubectl', [...flags, ...args], { maxBuffer: 1 << 28 }, (error, stdout, stderr) => {
        if (error) reject(new Error(`kubectl ${args.join(' ')}: ${stderr || error.message}`));
        else resolve(stdout);
      });
      child.stdin?.on('error', () => undefined).end(input);
    });

  return {
    async request<T>(method: string, path: string, body?: unknown, extra?: Readonly<Record<string, string>>) {
      const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
      const headers = { authorization: `Bearer ${token}`, 'content-type': type, ...extra };
      const reply = await callHttps(
        url + path,
        { method, agent, headers, ca: access.ca },
        body === undefined ? body : toJson(body),
      );
      const isJson = reply.headers['content-type']?.startsWith('application/json');
      const warnings = [...(reply.headers.warning ?? '').matchAll(/299 - ("(?:[^"\\]|\\.)*")/g)];
      return {
        status: reply.status,
        body: (isJson ? JSON.parse(reply.text) : { message: reply.text }) as ApiReply<T>['body'],
        warnings: warnings.map(([, quoted = '']) => JSON.parse(quoted) as string),
      };
    },
    kubectl,
    async apply(...items) {
      const list = toJson({ apiVersion: 'v1', kind: 'List', items });
      await kubectl(['apply', '--server-side', '--force-conflicts', '--validate=false', '-f', '-'], list);
    },
  };
}
