// Creates objects as dry runs, and tells what a mutating and a validating webhook received.
import { getField, type AdmissionReview, type JsonObject } from '@kube-usher/admission-types';
import {
  eventually,
  temporaryFolder,
  webhookConfiguration,
  writeCertificate,
  type ApiClient,
} from '@kube-usher/testing';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { pathOf, type ServedResource } from './openapi.ts';

export interface Recording {
  /** Undefined if the object could not be decoded, or one of the API server's plugins refused it. */
  mutating?: JsonObject;
  /** Undefined if the object is not valid. */
  validating?: JsonObject;
  /** What the API server answered, if it refused the object. */
  message?: string | undefined;
}

export interface Recorder {
  /** With `endsEarly` the mutating webhook denies the object, so that the API server does not go on to validate it. */
  create(resource: Omit<ServedResource, 'verbs'>, object: JsonObject, endsEarly?: boolean): Promise<Recording>;
  stop(): void;
}

/** The API server sends no webhook the objects of this group. */
export function isNeverSent({ apiVersion }: Pick<ServedResource, 'apiVersion'>): boolean {
  return apiVersion.startsWith('admissionregistration.k8s.io/');
}

export async function startRecorder(api: ApiClient): Promise<Recorder> {
  const folder = temporaryFolder();
  const { ca, certFile, keyFile } = await writeCertificate(folder);
  const credentials = { cert: readFileSync(certFile), key: readFileSync(keyFile) };
  folder.remove();

  // A request's field manager reaches the webhooks whatever the object holds, so it serves as the request's name.
  const recordings = new Map<string, Recording>();
  const server = createServer(credentials, (call, reply) => {
    void (json(call) as Promise<AdmissionReview>).then(
      ({ apiVersion, kind, request }) => {
        const manager = String(getField(request?.options, 'fieldManager'));
        const recording = recordings.get(manager);
        if (recording)
          recording[call.url?.startsWith('/mutate') ? 'mutating' : 'validating'] = request?.object as JsonObject;
        reply.setHeader('content-type', 'application/json');
        reply.end(
          JSON.stringify({
            apiVersion,
            kind,
            response: { uid: request?.uid, allowed: !recording || manager.startsWith('allow') },
          }),
        );
      },
      () => reply.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');

  let count = 0;
  const recorder: Recorder = {
    async create({ apiVersion, kind, name, namespaced }, object, endsEarly = false) {
      const [manager, recording]: [string, Recording] = [`${endsEarly ? 'deny' : 'allow'}-${count++}`, {}];
      recordings.set(manager, recording);
      const path = `${pathOf(apiVersion)}${namespaced ? '/namespaces/default' : ''}/${name}`;
      const query = `dryRun=All&fieldValidation=Ignore&fieldManager=${manager}`;
      const { status, body } = await api.request('POST', `${path}?${query}`, { ...object, apiVersion, kind });
      recordings.delete(manager);
      return status < 300 ? recording : { ...recording, message: body.message };
    },
    stop: () => server.close().closeAllConnections(),
  };

  const rules = [{ operations: ['CREATE'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*'] }];
  for (const [path, resource] of [
    ['mutate', 'mutating'],
    ['validate', 'validating'],
  ] as const) {
    const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}/${path}`;
    const configuration = webhookConfiguration('recorder', { url, ca }, { rules, timeoutSeconds: 30 });
    await api.request('POST', `/apis/admissionregistration.k8s.io/v1/${resource}webhookconfigurations`, configuration);
  }
  await eventually(async () => {
    const configMaps = { apiVersion: 'v1', kind: 'ConfigMap', name: 'configmaps', namespaced: true };
    const { mutating, validating } = await recorder.create(configMaps, { metadata: { name: 'a' } });
    if (!mutating || !validating) throw new Error('the API server does not call the recording webhooks');
  });
  return recorder;
}

/** Works through the items a few at a time. */
export async function inParallel<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const queue = items.entries();
  const worker = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await work(item);
  };
  await Promise.all(Array.from({ length: 8 }, worker));
  return results;
}
