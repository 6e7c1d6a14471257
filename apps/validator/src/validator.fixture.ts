import { toYaml } from '@kube-usher/documents';
import { startWebhookProcess, webhookConfiguration } from '@kube-usher/testing';

export const document = (kind, name, spec) => ({ apiVersion: 'kube-usher.dev/v1', kind, metadata: { name }, spec });
export const yamlOf = (documents) => documents.map(toYaml).join('---\n');

/** Starts the validator behind a webhook configuration of two entries, as in the chart. It writes their rules itself. */
export async function startValidator(api, config, ...flags) {
  const configurationFor = ({ url, ca }) => {
    const enforcing = webhookConfiguration('validator', { url, ca }, { rules: undefined });
    const advisory = webhookConfiguration(
      'advisory',
      { url: `${url}/advisory`, ca },
      { rules: undefined, failurePolicy: 'Ignore' },
    );
    return { ...enforcing, webhooks: [...enforcing.webhooks, ...advisory.webhooks] };
  };
  // Its port is known only once it runs, and it is ready only once it has found its entries.
  await api.apply(configurationFor({ url: 'https://127.0.0.1:1/validate', ca: api.ca }));
  const validator = await startWebhookProcess({
    main: 'apps/validator/src/main.ts',
    path: '/validate',
    args: ['--config', config, '--kubeconfig', api.kubeconfig, '--webhook-configuration', 'validator', ...flags],
  });
  await api.apply(configurationFor(validator));
  return validator;
}
