// What the validator takes for a sidecar, when a Module and pinning have both been at it, and no registry is asked.
import { temporaryFolder } from '@kube-usher/testing';
import { document, namespace, usher, yamlOf } from './usher.fixture.ts';

const MIRROR = `export default ({ object }) => {
  for (const container of [...object.spec.containers, ...(object.spec.initContainers ?? [])]) {
    container.image = container.image.replace(/^ghcr\\.test\\//, 'mirror.test/ghcr/');
  }
  return object;
};`;
const TEMPLATE = `spec:
  containers:
    - name: vpn
      image: ghcr.test/vpn:1
      args: ["{{#each pod.spec.initContainers}}{{name}}{{/each}}"]
      securityContext: { capabilities: { add: [NET_ADMIN] } }`;
const GUARDED = [
  namespace('shop', { 'sidecar-injection': 'enabled' }),
  document('Sidecar', 'vpn', { default: true, template: TEMPLATE }),
  document('Module', 'mirror', { file: 'mirror.mjs', mutating: true }),
  document('Policy', 'guard', { requiredSidecars: ['vpn'], podSecurity: { level: 'baseline' } }),
  document('Exception', 'vpn', { policy: 'guard', sidecar: 'vpn', reason: 'It opens a tunnel.' }),
];
const POD = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'web', namespace: 'shop' },
  spec: { containers: [{ name: 'app', image: 'app:1' }] },
};

const folder = temporaryFolder({
  'mirrored/c.yaml': yamlOf(GUARDED),
  'mirrored/mirror.mjs': MIRROR,
  'pinned/c.yaml': yamlOf(GUARDED, document('Defaults', 'pin', { pinDigests: { registries: ['mirror.test'] } })),
  'pinned/mirror.mjs': MIRROR,
});
afterAll(() => folder.remove());

/** Admits the Pod, and then the result with this image for its sidecar. */
async function admitWith(config, image) {
  const admit = (pod) =>
    usher(['admit', '-c', `${folder.path}/${config}`, '-f', '-', '-o', 'json'], { input: yamlOf(pod) });
  const [{ object, allowed }] = (await admit(POD)).json();
  expect([allowed, object.spec.initContainers[0].image]).toEqual([true, 'mirror.test/ghcr/vpn:1']);
  object.spec.initContainers[0].image = image;
  return admit(object);
}

test('a sidecar that a Module sends to a mirror is still the sidecar, and no other image there is', async () => {
  const { code, out } = await admitWith('mirrored', 'mirror.test/other/vpn:1');
  expect([code, out]).toEqual([1, expect.stringContaining('differs in image')]);
});

test('a digest that the input brings does not pass unchecked', async () => {
  const { code, out } = await admitWith('pinned', `mirror.test/ghcr/vpn:1@sha256:${'b'.repeat(64)}`);
  expect([code, out]).toEqual([1, expect.stringMatching(/could not be checked .*--lookup-digests/)]);
});
