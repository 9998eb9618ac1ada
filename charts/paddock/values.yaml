# The installation
# ----------------

# Namespaces to serve. Empty means all of them. With a list, Paddock gets Roles in those namespaces,
# which must exist, and no cluster-wide right.
watchNamespaces: []

# Namespaces in which Paddock may run runners although no chart there grants it the rights: those with
# plain AutoscalingRunnerSets, or with releases made for another controller. They must exist.
runnerNamespaces: []

# Namespaces in which ARC's controller runs, or ran. Paddock stands by for any pod there, or in its own namespace,
# that looks like ARC's. An ARC elsewhere must answer a probe first. `paddock migrate` sets this.
arcNamespaces: []

# The hosts that pools may have Paddock call, as their GitHub or as their proxy, each with its port unless that is
# 80 or 443. Empty means any. For example: [github.com, "proxy.example.com:3128"]
githubHosts: []

crds:
  # One release per cluster owns the CRDs. Uninstalling it leaves them in place.
  install: true

discoveryLabels:
  # Lets ARC's gha-runner-scale-set chart find this controller. That chart fails if it finds two, so
  # turn this off while ARC's controller, or another cluster-wide Paddock, has the labels.
  enabled: true

admissionPolicies:
  # ValidatingAdmissionPolicies that refuse a reinstall during a drain, the deletion of an account that jobs
  # use, ARC's deletion of scale sets, the controller's editing of Roles, and more than a suspension by `edit`
  # users. They are cluster-wide, so empty means on unless `watchNamespaces` is set.
  enabled:

userRoles:
  # ClusterRoles that let a namespace's `view` users read its pools, and its `edit` and `admin` users suspend
  # them. They are cluster-wide, so empty means on unless `watchNamespaces` is set. Suspending also takes
  # `admissionPolicies`, and no `watchNamespaces`.
  enabled:

flowSchema:
  # Has the API server take the leaders' Lease renewals at the priority of Kubernetes' own, so that no burst
  # delays them. It is cluster-wide, so empty means on unless `watchNamespaces` is set.
  enabled:

priorityClasses:
  # Placeholder pods need two PriorityClasses, which the chart creates unless `watchNamespaces` is set. To use your own,
  # give their prefix: PREFIX-placeholder has the value -10, PREFIX-job-pod-placeholder has -9, and both never preempt.
  prefix: ""

# The admission webhook that makes drains wait for jobs. It fails open, and needs no certificate of yours.
evictionWebhook:
  # Unset, it is on unless there are `watchNamespaces`: it is a cluster-wide object, and comes with the
  # right to watch nodes. Without it a runner is protected only once Paddock has heard of its job.
  enabled: null
  # On the controller's pods. GKE's firewall lets the API server reach this one by default.
  port: 10250

# For scale sets whose credentials are in Azure Key Vault. Applies to the controller and the listener.
keyVault:
  # Secrets in this namespace that hold client certificates. A scale set's `certificatePath` is
  # `<mountPath>/<key in the Secret>`. Each Secret's annotations say who may use it; see docs/teams.md.
  #   - secretName: vault-client
  #     mountPath: /etc/key-vault
  certificates: []
  # The login URL of a cloud other than Azure's public one.
  authorityHost: ""

# Objects are named `<release>-paddock-<component>`, or `<release>-<component>` if the release's
# name contains "paddock". This replaces the part before the component.
fullnameOverride: ""
namespaceOverride: ""

# Monitoring and network rules
# ----------------------------

metrics:
  # Serves /healthz and /readyz on every pod, and without TLS also /metrics.
  port: 8080
  tls:
    # Serves /metrics over HTTPS only.
    enabled: false
    # The port for that.
    port: 8443
    # A Secret of type kubernetes.io/tls, which may change at any time. Without it each pod makes a
    # self-signed certificate, which the monitors do not verify.
    secretName: ""
    # The name that the monitors expect in that Secret's certificate.
    serverName: ""
    # The Secret's key with the authority that the monitors trust. Empty means Prometheus's own roots.
    caKey: ca.crt
  auth:
    # A Secret whose key `token` a scrape must bring as its bearer token. It may change at any time.
    secretName: ""
  podMonitor:
    # A PodMonitor for all pods. Needs the Prometheus Operator's CRDs.
    enabled: false
    # By which your Prometheus selects it.
    labels: {}
    # Empty means Prometheus's own.
    interval: ""
    relabelings: []
    metricRelabelings: []
  serviceMonitor:
    # Instead, a ServiceMonitor with a headless Service. It takes the same values.
    enabled: false
    labels: {}
    interval: ""
    relabelings: []
    metricRelabelings: []
  prometheusRule:
    # The alert rules, as a PrometheusRule. They cover every installation that Prometheus scrapes.
    enabled: false
    # By which your Prometheus selects it.
    labels: {}
    # Added to every alert, for routing.
    alertLabels: {}
    # Names of alerts to leave out.
    disabled: []
    # Where Paddock's repository can be browsed, up to the branch. Each runbook_url starts with it.
    sourceUrl: ""
  dashboard:
    # The Grafana dashboard, as a ConfigMap.
    enabled: false
    # Empty means Paddock's.
    namespace: ""
    # By which Grafana's sidecar finds it.
    labels:
      grafana_dashboard: "1"
    annotations: {}

networkPolicy:
  # A NetworkPolicy for each component, which refuses whatever is not listed here. Runners may reach hookd,
  # and anybody the eviction webhook, since no selector names the API server.
  enabled: false
  # The peers that may scrape. Empty means nobody.
  metricsFrom:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
  # The peers that may reach the webhook server. Empty means anybody.
  webhookFrom: []
  # Egress rules. These allow DNS, HTTPS and the API server's usual port; add a proxy's.
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        - {port: 5353, protocol: UDP} # OpenShift's DNS pods
        - {port: 5353, protocol: TCP}
        - {port: 443, protocol: TCP}
        - {port: 6443, protocol: TCP}

# Classic runners
# ---------------

# Runner, RunnerDeployment and RunnerSet, of the API group actions.summerwind.dev.
classic:
  # Adds their CRDs, and lets the controller manage pods and Secrets in every namespace that it serves.
  enabled: false

  # Lets an upgrade turn `enabled` off although classic pools exist, which then have no controller.
  abandonPools: false

  # For runners without `githubAPICredentialsFrom`: the name of a Secret in this namespace, or its keys.
  #   credentials:
  #     github_token: TOKEN
  credentials: null
  # Annotations for the Secret that the chart makes of those keys. Every namespace may use it, unless they
  # hold a grant such as `paddock.run/shared-with`; see docs/teams.md.
  credentialsAnnotations: {}

  # GitHub Enterprise Server, such as https://github.example.com. Takes the place of the next two.
  githubEnterpriseUrl: ""
  # The base of the REST API. Empty means GitHub's public one.
  githubApiUrl: ""
  # The URL at which runners register. Empty means GitHub's public one.
  githubRunnerUrl: ""

  # A private CA and a proxy for Paddock, the runners and their Docker: the name of a Secret in this
  # namespace with any of the keys ca.crt, http_proxy, https_proxy and no_proxy, or these values.
  #   network:
  #     caBundle: PEM
  #     httpProxy: http://proxy.example.com:3128
  #     httpsProxy: http://proxy.example.com:3128
  #     noProxy: [.svc, .cluster.local]
  # Jobs can read their proxy's login. To give them another than Paddock's, add the keys runner_http_proxy and
  # runner_https_proxy, or the values runnerHttpProxy and runnerHttpsProxy.
  network: null

  # What a runner gets where its spec is silent.
  runnerImage: summerwind/actions-runner:latest
  # Names of Secrets in the runners' namespaces.
  runnerImagePullSecrets: []
  # For Docker sidecars that name none.
  dockerImage: docker:dind
  # The group of Docker's socket, unless the runner image's name shows its Ubuntu release.
  dockerGid: 1001
  # For runners that name none.
  dockerRegistryMirror: ""
  # Every runner registers with these besides its own.
  commonRunnerLabels: []

  # Runners report their phase and job to hookd.
  statusHook: false
  # Lets the controller give runners with `containerMode: kubernetes` a ServiceAccount that manages pods,
  # Jobs and Secrets in their namespace. Without it they must name an account of their own.
  allowKubernetesMode: false
  # How long a running pod may be unknown to GitHub before that is reported, and before it may be stopped.
  registrationPatience: 1m

  # How long after growing an autoscaled pool does not shrink, unless its autoscaler says otherwise.
  defaultScaleDownDelay: 10m
  # How often autoscalers poll their metrics, and look for jobs whose webhook was lost.
  syncPeriod: 1m

# Every component
# ---------------
# Each of these can also be set under `controller`, `listener`, `hookd` or `webhook`. There a map is merged
# over the one given here, and a list or a single value replaces it.

image:
  # Where you pushed the images: a host and an optional path. A packaged release names its own.
  registry: localhost
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Of the controller and of the listener, one replica works and the others stand by. Of the rest, all work.
replicas: 2
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
  # Takes the place of maxUnavailable.
  # minAvailable: 1

# debug, info, warn or error
logLevel: info
# text or json
logFormat: text
extraArgs: []
env: []
envFrom: []
volumes: []
volumeMounts: []

resources:
  requests:
    cpu: 100m # on a full node, a leader with less may fail to renew its Lease
    memory: 64Mi

nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Adds to `affinity` a preference for nodes without privileged runners, whose jobs could read Paddock's token.
# Turn it off if the cluster forbids cross-namespace affinity. Helm does that itself if it finds a ResourceQuota
# with the scope CrossNamespacePodAffinity.
avoidPrivilegedRunners: true
# Without any, replicas prefer different nodes and zones.
topologySpreadConstraints: []
priorityClassName: ""
dnsConfig: {}
hostAliases: []

# On every object but the CRDs. The labels reach the pods too.
labels: {}
annotations: {}
podLabels: {}
podAnnotations: {}

# Under a component this also takes `name`.
serviceAccount:
  create: true
  annotations: {}

# No user or group is named, so that OpenShift can choose them. The images default to 65532.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

livenessProbe:
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 5
terminationGracePeriodSeconds: 30

# One component
# -------------

# Registers runners and runs their pods.
controller:
  image:
    # Below `image.registry`. Add `digest` to pin the image.
    repository: paddock-controller
  # Labels of a scale set that start with one of these are not passed on to its runners.
  excludeLabelPropagationPrefixes: []
  # How long a runner's pod may take to start once it has a node, and its container to start the runner.
  podStartDeadline: 15m
  # How long a runner's container may go on working after its only job.
  podFinishDeadline: 30m
  # How long GitHub may show a running runner as offline before it is replaced. With 0s, none is checked.
  offlinePatience: 5m
  # How often each pool looks for what its runners have left, in the cluster and at GitHub.
  sweepInterval: 10m
  # How long a deletion waits for GitHub before it abandons a registration.
  githubGiveUpAfter: 2m
  # How long a credential whose Secret was deleted goes on starting runners.
  deletedSecretGrace: 3m

# Asks GitHub for jobs, for all scale sets.
listener:
  image:
    repository: paddock-listener

# Takes job reports from the runners of scale sets that turn job hooks on.
hookd:
  enabled: true
  image:
    repository: paddock-hookd

# Takes GitHub's workflow_job webhooks, for autoscalers of classic runners. See docs/autoscaling.md.
webhook:
  # Needs `classic.enabled` and `secret`.
  enabled: false
  image:
    # The controller's image carries this program too.
    repository: paddock-controller
  # What GitHub signs deliveries with: the name of a Secret in this namespace that has the key
  # github_webhook_secret_token, or a map with that key.
  secret:
  # Without a secret, believe whoever can reach the server.
  acceptUnsigned: false
  # Lets the server read `classic.credentials`, to ask which runner groups a job's repository may use.
  # Otherwise every group is taken to be usable.
  useRunnerGroupsVisibility: true
  service:
    type: ClusterIP
    port: 80
    # nodePort: 30080
    annotations: {}
    loadBalancerSourceRanges: []
  ingress:
    enabled: false
    ingressClassName: ""
    host: ""
    path: /
    annotations: {}
    tls: []

# Keeps a record of each job, for `paddock why RUN-URL`, `history` and `report`. It is always one pod, without a
# PodDisruptionBudget. To send traces, put the standard OTEL_ variables in its `env`. See docs/history.md.
history:
  enabled: false
  # Install this service and nothing else, as beside a running ARC.
  standalone: false
  image:
    repository: paddock-controller
  retentionDays: 30
  # The volume for SQLite, which outlives the release.
  storage:
    size: 10Gi
    # Empty for the cluster's default.
    storageClassName: ""
  # Use PostgreSQL instead, by a URL in this Secret of Paddock's namespace.
  postgresql:
    secretName: ""
    key: url
  # Subjects to bind to the Role that lets them read every record, such as {kind: Group, name: developers}. That
  # Role can forward the ports of any pod in this namespace, so keep runners out of it.
  readers: []
