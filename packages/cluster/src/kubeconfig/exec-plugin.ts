import { getField } from '@kube-usher/admission-types';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import type { ClusterEntry, ExecEntry } from './files.ts';

/** The `status` of an ExecCredential. */
export interface ExecCredential {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

export interface Surroundings {
  /** Gives the proxy settings, and is passed on to an exec plugin. The default is this process's. */
  readonly env?: NodeJS.ProcessEnv;
  /** Whether an exec plugin may ask questions on standard input. By default it may if that is a terminal. */
  readonly isInteractive?: boolean;
}

/**
 * A kubeconfig's credential plugin. The client library's runner sets no `KUBERNETES_EXEC_INFO`, hides the plugin's
 * prompts, gives it no terminal, and starts one process for each of several calls that are made at once.
 */
export class ExecPlugin {
  readonly #run: () => Promise<ExecCredential>;
  #running: Promise<ExecCredential> | undefined;
  #last: ExecCredential | undefined;

  constructor(exec: ExecEntry, cluster: ClusterEntry, surroundings: Surroundings) {
    this.#run = () => run(exec, cluster, surroundings);
  }

  async credential(): Promise<ExecCredential> {
    const expiry = this.#last?.expirationTimestamp;
    if (this.#last && (!expiry || Date.parse(expiry) > Date.now())) return this.#last;
    this.#running ??= this.#run().finally(() => (this.#running = undefined));
    return (this.#last = await this.#running);
  }

  /** Has the plugin run again for the next call, unless it has already given a newer credential. */
  discard(credential: ExecCredential | undefined): void {
    if (credential === this.#last) this.#last = undefined;
  }
}

async function run(exec: ExecEntry, cluster: ClusterEntry, surroundings: Surroundings): Promise<ExecCredential> {
  const { apiVersion, command, interactiveMode, installHint } = exec;
  const problem = (what: string): Error => new Error(`the exec plugin ${command} ${what}`);
  const interactive = interactiveMode !== 'Never' && (surroundings.isInteractive ?? isatty(0));
  if (interactiveMode === 'Always' && !interactive) throw problem('is interactive, and standard input is no terminal');

  const spec = { interactive, ...(exec.provideClusterInfo && { cluster: describeCluster(cluster) }) };
  const env = {
    ...(surroundings.env ?? process.env),
    ...Object.fromEntries(exec.env?.map(({ name, value }) => [name, value]) ?? []),
    KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
  };
  const child = spawn(command, exec.args ?? [], {
    env,
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((error: unknown) => {
    throw problem(
      `cannot be started (${(error as NodeJS.ErrnoException).code ?? ''})${installHint ? `: ${installHint}` : ''}`,
    );
  });
  if (child.exitCode !== 0) throw problem(`ended with ${child.signalCode ?? `exit code ${String(child.exitCode)}`}`);

  let answer: unknown;
  try {
    answer = JSON.parse(output);
  } catch {
    // The parser's own message would quote the output, which holds credentials.
    throw problem('printed something that is not JSON');
  }
  if (getField(answer, 'apiVersion') !== apiVersion)
    throw problem('answered in another apiVersion than the kubeconfig names');
  const status = (getField(answer, 'status') ?? {}) as ExecCredential;
  if (!status.token && !(status.clientCertificateData && status.clientKeyData)) {
    throw problem('gave neither a token nor a certificate with its key');
  }
  return status;
}

function describeCluster(cluster: ClusterEntry): object {
  const caFile = cluster['certificate-authority'];
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': caFile ? readFileSync(caFile, 'base64') : cluster['certificate-authority-data'],
    'proxy-url': cluster['proxy-url'],
    config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension ?? null,
  };
}
