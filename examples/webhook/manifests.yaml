# All that the ndots webhook needs in a cluster. Set the Deployment's image, and `kubectl apply` this file.
# The webhook makes and renews its certificate, and writes `caBundle` and `rules` into the last object.
apiVersion: v1
kind: Namespace
metadata:
  name: ndots
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: ndots, namespace: ndots }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: ndots-webhook }
rules:
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [ndots]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: ndots-webhook }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ndots-webhook }
subjects: [{ kind: ServiceAccount, name: ndots, namespace: ndots }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: ndots, namespace: ndots }
rules:
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [ndots-certificate]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: ndots, namespace: ndots }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: ndots }
subjects: [{ kind: ServiceAccount, name: ndots, namespace: ndots }]
---
apiVersion: v1
kind: Service
metadata: { name: ndots, namespace: ndots }
spec:
  selector: { app.kubernetes.io/name: ndots }
  ports: [{ name: webhook, port: 8443, targetPort: webhook }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: ndots, namespace: ndots }
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: ndots }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: ndots, namespace: ndots }
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: ndots }
  template:
    metadata:
      labels: { app.kubernetes.io/name: ndots }
    spec:
      serviceAccountName: ndots
      # The shutdown delay, the API server's longest timeout, and a margin.
      terminationGracePeriodSeconds: 40
      nodeSelector: { kubernetes.io/os: linux }
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: ndots }
      containers:
        - name: webhook
          image: localhost/kube-usher/ndots:0.1.0
          args:
            - --webhook-configuration=ndots
            - --certificate-secret=ndots/ndots-certificate
          ports:
            - { name: webhook, containerPort: 8443 }
            - { name: ops, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: ops }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /readyz, port: ops }
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: ops }
            timeoutSeconds: 10
          resources:
            requests: { cpu: 100m, memory: 160Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: { name: ndots }
webhooks:
  - name: ndots.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: { name: ndots, namespace: ndots, port: 8443, path: /mutate }
    # Without this, the webhook's own Pods could not start while it is down.
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, ndots] }
