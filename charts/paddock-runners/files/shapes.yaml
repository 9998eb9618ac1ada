# The keys that the chart knows, and the shape of each: `text`, `any`, a list with the shape of its entries, or a map.
# A map with the key "*" takes other keys too, and gives them that shape.

githubConfigUrl: text
githubConfigSecret: any
runnerScaleSetName: text
scaleSetLabels: [text]
runnerGroup: text
minRunners: text
maxRunners: text
labels: &map {"*": any}
annotations: *map
fullnameOverride: text
namespaceOverride: text
controllerServiceAccount: {name: text, namespace: text}
jobHooks: {enabled: text}
listenerTemplate: *map

# ARC's chart takes the first to no effect, and a parent chart passes down the others.
nameOverride: any
global: any
enabled: any

resourceMeta:
  autoscalingRunnerSet: &meta {labels: *map, annotations: *map}
  runnerPolicy: *meta
  githubConfigSecret: *meta
  managerRole: *meta
  managerRoleBinding: *meta
  noPermissionServiceAccount: *meta
  kubernetesModeServiceAccount: *meta
  kubernetesModeRole: *meta
  kubernetesModeRoleBinding: *meta
  autoscalingListener: *meta
  listenerServiceAccount: *meta
  listenerRole: *meta
  listenerRoleBinding: *meta
  listenerConfigSecret: *meta
  ephemeralRunnerSet: *meta
  ephemeralRunner: *meta
  ephemeralRunnerConfigSecret: *meta

# Kubernetes judges the pod's fields, and the scale set warns of those that it does not know.
template:
  metadata: *meta
  spec:
    "*": any
    containers: &containers
      - "*": any
        command: [any]
        args: [any]
        env: [*map]
        envFrom: [*map]
        ports: [*map]
        volumeMounts: [*map]
        volumeDevices: [*map]
        resizePolicy: [*map]
        resources: &resources {"*": any, requests: *map, limits: *map, claims: [*map]}
        securityContext: {"*": any, capabilities: {"*": any, add: [any], drop: [any]}, seccompProfile: *map, seLinuxOptions: *map}
        lifecycle: *map
        startupProbe: *map
        readinessProbe: *map
        livenessProbe: *map
    initContainers: *containers
    volumes: [{"*": any, emptyDir: *map, ephemeral: *map, configMap: *map}]
    imagePullSecrets: [any]
    tolerations: [*map]
    topologySpreadConstraints: [*map]
    hostAliases: [*map]
    readinessGates: [*map]
    schedulingGates: [*map]
    resourceClaims: [*map]
    resources: *resources
    nodeSelector: *map
    overhead: *map
    os: *map
    affinity: {"*": any, nodeAffinity: *map, podAffinity: *map, podAntiAffinity: *map}
    securityContext: {"*": any, supplementalGroups: [any], sysctls: [*map], seccompProfile: *map, seLinuxOptions: *map}
    dnsConfig: {"*": any, nameservers: [any], searches: [any], options: [*map]}

containerMode:
  type: text
  dind:
    image: text
    imagePullPolicy: text
    args: [text]
    registryMirror: text
    mtu: text
    extraArgs: [text]
    env: [*map]
    volumeMounts: [*map]
    resources: *resources
  kubernetesModeWorkVolumeClaim: {"*": any, accessModes: [text], resources: *resources, selector: *map}
  kubernetesModeAdditionalRoleRules: [*map]

policy:
  create: text
  protectBusyRunners: text
  suspend: text
  jobHooks: text
  startDeadline: text
  finishDeadline: text
  timetable:
    timeZone: text
    windows:
      - {name: text, days: [text], start: text, end: text, firstDate: text, lastDate: text, minRunners: text, maxRunners: text}
  capacity: {fitToCluster: text, grace: text}
  warm: {targetWait: text, maxIdle: text}
  backoff: {initial: text, max: text}
  rollout: {maxSurge: text, fallback: text, trialAtZero: text}
  rerun: {workflows: [text], attempts: text}
  keepFailedPods: {ttl: text, limit: text}

proxy:
  http: &server {url: text, credentialSecretRef: text}
  https: *server
  noProxy: any
  runnerCredentialSecretRef: text

githubServerTLS:
  certificateFrom:
    configMapKeyRef: {name: text, key: text, optional: any}
  runnerMountPath: text

keyVault:
  type: text
  azureKeyVault: {url: text, tenantId: text, clientId: text, certificatePath: text, secretKey: any}
  # ARC's values.yaml shows this spelling, though its chart does not read it.
  azure_key_vault: any
  proxy: {http: *server, https: *server, noProxy: any}

listenerMetrics:
  counters: &metrics
    "*": {labels: [text], buckets: [text]}
  gauges: *metrics
  histograms: *metrics
