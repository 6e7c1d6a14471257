// Pods outlive the release that injected them. Add a Pod here for each new format, and never edit an old one.
import { uninject } from './index.ts';
import { admit, APP, injectorOf, podOf, PROXY } from './injection.fixture.ts';

const FORMAT_1 = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: {
    generateName: 'web-',
    labels: { proxied: 'yes' },
    annotations: {
      'kube-usher.dev/status':
        '{"version":1,"sidecars":[{"name":"proxy","definition":"RK2SJ1ZHfCUi__vG","rendered":"9gB3dUhgNTg1__RJ","added":["/metadata/labels/proxied~=ltbyq8","/spec/initContainers/setup~=yuwu3f","/spec/initContainers/proxy~=yuwu3f","/spec/containers/app/env/PROXY~=qyxx3k","/spec/volumes/run~=1ehmud"],"overrides":[{"name":"proxy","list":"containers","index":1,"fields":{"resources":{"requests":{"cpu":"2"}}}}]}]}',
    },
  },
  spec: {
    containers: [{ name: 'app', image: 'app:1', env: [{ name: 'PROXY', value: 'on' }] }],
    initContainers: [
      { name: 'setup', image: 'proxy:1' },
      {
        name: 'proxy',
        resources: { requests: { cpu: '2', memory: '64Mi' }, limits: { memory: '128Mi' } },
        image: 'proxy:1',
        args: ['app '],
        volumeMounts: [{ name: 'run', mountPath: '/run', readOnly: false }],
        restartPolicy: 'Always',
      },
    ],
    volumes: [{ name: 'run', emptyDir: {} }],
  },
};

test('a Pod with a status of format 1 is up to date', () => {
  expect(admit(injectorOf(), FORMAT_1).reason).toBe('up-to-date');
});

test('it can be updated, and taken apart', () => {
  const original = podOf({
    containers: [APP, { name: 'proxy', image: 'auto', resources: { requests: { cpu: '2' } } }],
  });
  const next = injectorOf({ proxy: { template: PROXY.replaceAll(':1', ':2') } });
  expect(admit(next, FORMAT_1).pod).toEqual(admit(next, original).pod);
  expect(uninject(FORMAT_1)).toEqual(original);
});
