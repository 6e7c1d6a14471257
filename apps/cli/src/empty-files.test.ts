import { temporaryFolder } from '@kube-usher/testing';
import { cpSync } from 'node:fs';
import { CHECKOUT, REFERENCE, usher } from './usher.fixture.ts';

const folder = temporaryFolder({ 'config/later.yaml': '', 'manifests/lost.yaml': '', 'lone/policies.yaml': '\n' });
const [config, manifests, lone] = ['config', 'manifests', 'lone'].map((name) => `${folder.path}/${name}`);
cpSync(REFERENCE, config, { recursive: true });
cpSync(CHECKOUT, `${manifests}/checkout.yaml`);
afterAll(() => folder.remove());

test.each([
  ['beside other documents', ['admit', '-c', config, '-f', CHECKOUT], 2, 'later.yaml: it is empty'],
  ['on its way into the chart', ['helm-values', '-c', config], 2, 'later.yaml: it is empty'],
  ['in a check', ['check', '-c', config], 1, 'later.yaml: it is empty'],
  ['as the whole configuration', ['admit', '-c', lone, '-f', CHECKOUT], 2, 'policies.yaml: it is empty'],
  [
    'among manifests',
    ['admit', '-c', REFERENCE, '-f', CHECKOUT, '-f', `${manifests}/lost.yaml`],
    2,
    `nothing to read in ${manifests}/lost.yaml`,
  ],
  ['in a folder of manifests', ['admit', '-c', REFERENCE, '-f', manifests], 0, 'lost.yaml is empty'],
])('an empty file is named %s', async (_, args, exitCode, message) => {
  const { code, out, err } = await usher(args);
  expect([code, out + err]).toEqual([exitCode, expect.stringContaining(message)]);
});
