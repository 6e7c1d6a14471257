import { document } from './validator.fixture.ts';

const template = `
spec:
  initContainers:
    - name: net
      image: reg.test/net:1
      args: [--port, "{{params.port}}"]
      securityContext: { capabilities: { add: [NET_ADMIN] } }
  containers:
    - name: proxy
      image: reg.test/proxy:1
      ports: [{ containerPort: {{params.port}} }]
      env:
        - { name: POD, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
        - { name: CORES, valueFrom: { resourceFieldRef: { resource: limits.cpu } } }
        - { name: EMPTY, value: "" }
        - name: APP
          value: {{default pod.metadata.labels.app "none"}}
      startupProbe: { httpGet: { port: 15021 } }
      readinessProbe: { grpc: { port: 15022 } }
      lifecycle: { preStop: { httpGet: { port: 15021 } } }
      resources: { limits: { cpu: 0.5 } }
      volumeMounts:
        - { name: settings, mountPath: /etc/proxy, readOnly: false }
        - { name: logs, mountPath: /logs }
  volumes:
    - { name: settings, configMap: { name: proxy } }
    - { name: logs, hostPath: { path: /var/log } }
    - { name: scratch }
    - { name: keys, secret: { secretName: proxy } }
    - { name: identity, projected: { sources: [{ serviceAccountToken: { path: token } }] } }
    - { name: facts, downwardAPI: { items: [{ path: name, fieldRef: { fieldPath: metadata.name } }] } }
    - name: cache
      ephemeral:
        volumeClaimTemplate:
          spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
appContainers:
  env: [{ name: HTTP_PROXY, value: "http://127.0.0.1:{{params.port}}" }]
`;

/** A sidecar that needs privilege, and that has a field of each kind to which the API server adds defaults. */
export const meshSidecar = (fields: object = {}) =>
  document('Sidecar', 'mesh', {
    default: true,
    template,
    parameters: { port: { type: 'integer', minimum: 1024, default: 15001 } },
    ...fields,
  });
