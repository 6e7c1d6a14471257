import { toYaml } from '@kube-usher/documents';
import { eventually, startWebhookProcess, webhookConfiguration } from '@kube-usher/testing';
import { PassThrough, Readable } from 'node:stream';
import { chartSelectors } from '@kube-usher/simulation';
import { run } from './program.ts';
import { openTerminal } from './terminal.ts';

export const REFERENCE = 'examples/reference/config';
export const CHECKOUT = 'examples/reference/checkout.yaml';

export const document = (kind, name, spec) => ({ apiVersion: 'kube-usher.dev/v1', kind, metadata: { name }, spec });
export const yamlOf = (...objects) => objects.flat().map(toYaml).join('---\n');
export const namespace = (name, labels = { team: name }) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels },
});

/** Runs the command in this process. It sees no kubeconfig unless `env` names one. */
export async function usher(args, { input = '', env = {} } = {}) {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const printed = { out: '', err: '' };
  stdout.setEncoding('utf8').on('data', (text) => (printed.out += text));
  stderr.setEncoding('utf8').on('data', (text) => (printed.err += text));
  const stdin = Readable.from([Buffer.from(input)]);
  const code = await run(args, openTerminal({ stdin, stdout, stderr, env: { KUBECONFIG: '/no/kubeconfig', ...env } }));
  return { code, ...printed, json: () => JSON.parse(printed.out) };
}

/** Starts the three servers, registered as the chart does it. They write their own rules. */
export function startApps(api, config) {
  const start = async (app, path) => {
    const name = app === 'defaulter' ? 'zz-defaulter' : app;
    const configurationFor = ({ url, ca }) => {
      const fields = { rules: undefined, ...chartSelectors(app)[0] };
      const own = webhookConfiguration(app, { url, ca }, fields);
      const open = { ...fields, failurePolicy: 'Ignore' };
      const advisory = webhookConfiguration(`advisory.${app}`, { url: `${url}/advisory`, ca }, open);
      own.metadata.name = name;
      return app === 'validator' ? { ...own, webhooks: [...own.webhooks, ...advisory.webhooks] } : own;
    };
    await api.apply(configurationFor({ url: `https://127.0.0.1:1${path}`, ca: api.ca }));
    const args = ['--config', config, '--kubeconfig', api.kubeconfig, '--webhook-configuration', name];
    const server = await startWebhookProcess({ main: `apps/${app}/src/main.ts`, path, args });
    await api.apply(configurationFor(server));
    return server;
  };
  return Promise.all([
    start('defaulter', '/mutate'),
    start('sidecar-injector', '/mutate'),
    start('validator', '/validate'),
  ]);
}

/** Waits until the API server calls all three for a Pod in this namespace. */
export function untilCalled(api, servers, name) {
  return eventually(async () => {
    const pod = { metadata: { name: 'probe' }, spec: { containers: [{ name: 'app', image: 'reg.test/app:1' }] } };
    await api.request('POST', `/api/v1/namespaces/${name}/pods?dryRun=All`, pod);
    for (const server of servers) expect(await server.metrics()).toMatch(/^kube_usher_reviews_total.* [1-9]/m);
  }, 60_000);
}
