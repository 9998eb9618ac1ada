# ARC in both modes, with one pool of each kind.
kind: Deployment
metadata:
  name: arc-gha-rs-controller
  namespace: arc-systems
  labels: {app.kubernetes.io/part-of: gha-rs-controller, app.kubernetes.io/version: 0.14.2, team: ci}
  annotations: {meta.helm.sh/release-name: arc, meta.helm.sh/release-namespace: arc-systems}
spec:
  replicas: 2
  template:
    metadata:
      labels: {app.kubernetes.io/part-of: gha-rs-controller, mesh: "off"}
      annotations: {kubectl.kubernetes.io/default-container: manager}
    spec:
      serviceAccountName: arc
      nodeSelector: {pool: system}
      imagePullSecrets: [{name: registry}]
      containers:
        - name: manager
          image: registry.example.com:5000/arc:0.14.2
          command: [/manager]
          args:
            - --auto-scaling-runner-set-only
            - --enable-leader-election
            - --log-level=info
            - --update-strategy=immediate
            - --metrics-addr=:9090
            - --exclude-label-propagation-prefix=argocd.argoproj.io/
            - --from-the-future=1
          env:
            - {name: CONTROLLER_MANAGER_CONTAINER_IMAGE, value: arc}
            - {name: HTTPS_PROXY, value: "http://proxy.example.com"}
          resources: {limits: {cpu: 50m}}
          volumeMounts: [{name: tmp, mountPath: /tmp}, {name: vault, mountPath: /vault}]
      volumes: [{name: tmp, emptyDir: {}}, {name: vault, secret: {secretName: vault}}]
---
{kind: Secret, metadata: {name: vault, namespace: arc-systems}, stringData: {client.pem: s3cret-certificate}}
---
kind: AutoscalingRunnerSet
metadata:
  name: ci
  namespace: runners
  labels: {app.kubernetes.io/version: 0.14.0}
  annotations: {actions.github.com/cleanup-manager-role-binding: ci-manager}
spec: {listenerTemplate: {spec: {containers: []}}}
---
kind: RoleBinding
metadata: {name: ci-manager, namespace: runners}
roleRef: {kind: Role, name: ci-manager}
subjects: [{kind: ServiceAccount, name: arc, namespace: arc-systems}]
---
kind: Deployment
metadata:
  name: classic
  namespace: classic
  labels: {app.kubernetes.io/name: actions-runner-controller, app.kubernetes.io/instance: old}
  annotations: {meta.helm.sh/release-name: old, meta.helm.sh/release-namespace: classic}
spec:
  replicas: 1
  template:
    metadata: {labels: {app: manager}}
    spec:
      containers:
        - name: manager
          image: arc:v0.27.6
          args:
            - --metrics-addr=127.0.0.1:8080
            - --sync-period=1.5m
            - --default-scale-down-delay=0
            - -runner-image
            - runner:1
            - --common-runner-labels=a, b
            - --docker-gid=121
            - --runner-status-update-hook
          env:
            - {name: GITHUB_ENTERPRISE_URL, value: "https://github.example.com"}
            - {name: GITHUB_TOKEN, valueFrom: {secretKeyRef: {name: controller-manager, key: github_token}}}
            - {name: GITHUB_APP_ID, valueFrom: {secretKeyRef: {name: controller-manager, key: id}}}
            - {name: GITHUB_APP_INSTALLATION_ID, value: "2"}
            - {name: GITHUB_APP_PRIVATE_KEY, value: /etc/arc/key}
          volumeMounts: [{name: secret, mountPath: /etc/arc}]
        - {name: kube-rbac-proxy}
      volumes: [{name: secret, secret: {secretName: controller-manager}}]
---
{kind: Secret, metadata: {name: controller-manager, namespace: classic}, stringData: {id: "1", key: s3cret-key}}
---
{kind: Service, metadata: {name: admission, namespace: classic}, spec: {selector: {app: manager}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: arcs}
webhooks: [{clientConfig: {service: {name: admission, namespace: classic}, caBundle: Q0E=}}]
---
kind: MutatingWebhookConfiguration
metadata: {name: somebody-elses}
webhooks: [{clientConfig: {service: {name: admission, namespace: elsewhere}}}]
---
kind: Deployment
metadata:
  name: hooks
  namespace: classic
  labels: {app.kubernetes.io/name: actions-runner-controller, app.kubernetes.io/instance: old}
  annotations: {meta.helm.sh/release-name: old, meta.helm.sh/release-namespace: classic}
spec:
  replicas: 3
  selector: {matchLabels: {app: hooks}}
  template:
    metadata: {labels: {app: hooks}}
    spec:
      containers:
        - {name: github-webhook-server, env: [{name: GITHUB_WEBHOOK_SECRET_TOKEN, value: s3cret-one}]}
---
kind: Deployment
metadata:
  name: job-metrics
  namespace: classic
  labels: {app.kubernetes.io/name: actions-runner-controller, app.kubernetes.io/instance: old}
  annotations: {meta.helm.sh/release-name: old, meta.helm.sh/release-namespace: classic}
spec:
  replicas: 1
  template:
    spec:
      containers: [{name: actions-metrics-server, args: [--github-webhook-secret-token=s3cret-two]}]
---
kind: Service
metadata:
  name: hooks
  namespace: classic
  annotations: {meta.helm.sh/release-name: old, meta.helm.sh/release-namespace: classic}
spec: {selector: {app: hooks}}
---
kind: Ingress
metadata:
  name: hooks
  namespace: classic
  annotations: {meta.helm.sh/release-name: old, meta.helm.sh/release-namespace: classic}
spec: {rules: [{http: {paths: [{backend: {service: {name: hooks}}}]}}]}
---
{kind: RunnerDeployment, metadata: {name: builders, namespace: runners}}
---
{kind: RunnerSet, metadata: {name: cached, namespace: runners}, spec: {ordinals: {start: 1}}}
---
kind: Deployment
metadata: {name: unrelated, namespace: classic}
spec: {replicas: 1, template: {spec: {containers: [{name: manager, command: [/manager]}]}}}
