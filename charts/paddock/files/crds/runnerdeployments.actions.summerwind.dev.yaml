# Generated from crates/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: runnerdeployments.actions.summerwind.dev
spec:
  group: actions.summerwind.dev
  names:
    kind: RunnerDeployment
    plural: runnerdeployments
    shortNames:
    - rdeploy
    singular: runnerdeployment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.enterprise
      name: Enterprise
      type: string
    - jsonPath: .spec.template.spec.organization
      name: Organization
      type: string
    - jsonPath: .spec.template.spec.repository
      name: Repository
      type: string
    - jsonPath: .spec.template.spec.group
      name: Group
      type: string
    - jsonPath: .spec.template.spec.labels
      name: Labels
      type: string
    - jsonPath: .spec.replicas
      name: Desired
      type: number
    - jsonPath: .status.replicas
      name: Current
      type: number
    - jsonPath: .status.updatedReplicas
      name: Up-To-Date
      type: number
    - jsonPath: .status.availableReplicas
      name: Available
      type: number
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A pool of GitHub Actions runners.
        properties:
          spec:
            description: >-
              A number of identical runners, replaced a few at a time when their template
              changes.
            properties:
              effectiveTime:
                description: Has no effect. ARC's autoscaler writes it.
                format: date-time
                nullable: true
                type: string
              replicas:
                default: 1
                description: The runners wanted, busy ones included. An autoscaler overwrites it.
                format: int64
                nullable: true
                type: integer
              selector:
                description: "Has no effect: a pool's runners are those that it owns."
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              template:
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      finalizers:
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        description: Has no effect.
                        type: string
                      namespace:
                        description: Has no effect.
                        type: string
                    type: object
                  spec:
                    description: One runner, which registers itself with a token.
                    properties:
                      affinity:
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      automountServiceAccountToken:
                        nullable: true
                        type: boolean
                      containerMode:
                        description: "`kubernetes` runs a job's containers as pods."
                        type: string
                      containers:
                        description: Those named `runner` and `docker` are completed by the controller.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      dnsConfig:
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      dnsPolicy:
                        type: string
                      dockerEnabled:
                        description: Whether to add a Docker sidecar. Defaults to true.
                        nullable: true
                        type: boolean
                      dockerEnv:
                        description: >-
                          For the `docker` container, unless it has its own. So too its mounts and
                          resources.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      dockerMTU:
                        format: int64
                        nullable: true
                        type: integer
                      dockerRegistryMirror:
                        description: An empty string switches the controller's default off.
                        nullable: true
                        type: string
                      dockerVarRunVolumeSizeLimit:
                        description: The size of the volume that holds Docker's socket. Defaults to 1M.
                        nullable: true
                        x-kubernetes-int-or-string: true
                      dockerVolumeMounts:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      dockerdContainerResources:
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      dockerdWithinRunnerContainer:
                        description: >-
                          The runner container is privileged and runs Docker itself. The image has to be
                          made for that.
                        nullable: true
                        type: boolean
                      enableServiceLinks:
                        nullable: true
                        type: boolean
                      enterprise:
                        description: The enterprise to serve. Exactly one of the three scopes must be set.
                        nullable: true
                        pattern: ^[^/]+$
                        type: string
                      env:
                        description: >-
                          For the `runner` container, unless it has its own. So too `envFrom`,
                          `imagePullPolicy` and `resources`.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      envFrom:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      ephemeral:
                        description: Whether a runner takes one job only. Defaults to true.
                        nullable: true
                        type: boolean
                      ephemeralContainers:
                        description: "Has no effect: Kubernetes refuses them in a new pod."
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      githubAPICredentialsFrom:
                        description: Replaces the controller's credentials.
                        nullable: true
                        properties:
                          secretRef:
                            nullable: true
                            properties:
                              name:
                                default: ""
                                type: string
                            type: object
                        type: object
                      group:
                        description: The runner group. A repository has none.
                        type: string
                      hostAliases:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      image:
                        description: Wins over the image of the `runner` container.
                        type: string
                      imagePullPolicy:
                        type: string
                      imagePullSecrets:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      initContainers:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      labels:
                        description: "Labels beside those that a runner adds itself: `self-hosted`, its OS and its architecture."
                        items:
                          type: string
                        type: array
                      nodeSelector:
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      organization:
                        nullable: true
                        pattern: ^[^/]+$
                        type: string
                      priorityClassName:
                        type: string
                      repository:
                        description: "`owner/name`."
                        nullable: true
                        pattern: ^[^/]+/[^/]+$
                        type: string
                      resources:
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      runtimeClassName:
                        nullable: true
                        type: string
                      securityContext:
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      serviceAccountName:
                        type: string
                      sidecarContainers:
                        description: Ordinary containers, added last.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      terminationGracePeriodSeconds:
                        format: int64
                        nullable: true
                        type: integer
                      tolerations:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      topologySpreadConstraints:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      volumeMounts:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      volumeSizeLimit:
                        description: The size of the `runner` volume. Zero leaves the volume out.
                        nullable: true
                        x-kubernetes-int-or-string: true
                      volumeStorageMedium:
                        nullable: true
                        type: string
                      volumes:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      workDir:
                        description: Defaults to `/runner/_work`.
                        type: string
                      workVolumeClaimTemplate:
                        description: The claim behind each runner's work folder in `kubernetes` mode.
                        nullable: true
                        properties:
                          accessModes:
                            default: []
                            description: "`ReadWriteOnce`, `ReadWriteMany` or both."
                            items:
                              type: string
                            type: array
                          resources:
                            default: {}
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          storageClassName:
                            default: ""
                            type: string
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of enterprise, organization and repository
                      rule: "[has(self.enterprise), has(self.organization), has(self.repository)].exists_one(given, given)"
                    - message: containerMode kubernetes needs a workVolumeClaimTemplate
                      rule: "!has(self.containerMode) || self.containerMode != 'kubernetes' || has(self.workVolumeClaimTemplate)"
                type: object
            type: object
          status:
            description: The status of all three kinds of pool.
            nullable: true
            properties:
              availableReplicas:
                description: The same as `readyReplicas`.
                format: int64
                nullable: true
                type: integer
              backoff:
                description: Present while runners fail before they get a job.
                nullable: true
                properties:
                  failedAt:
                    format: date-time
                    type: string
                  failedSequence:
                    default: 0
                    description: The newest runner that failed.
                    format: int64
                    type: integer
                  message:
                    default: ""
                    type: string
                  probeSequence:
                    default: 0
                    description: The first runner that was made after the failure.
                    format: int64
                    type: integer
                  reason:
                    default: ""
                    type: string
                  revision:
                    default: ""
                    description: The runner spec that failed. Any other starts afresh.
                    type: string
                  strikes:
                    default: 0
                    description: Failures in a row. Runners that were started together count as one.
                    format: int64
                    type: integer
                required:
                - failedAt
                type: object
              conditions:
                description: "Ready, and while they are true: Reconciling, Stalled and Warning."
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              credential:
                description: >-
                  The credential that Paddock really uses for a pool. It differs from the spec's
                  while a change is refused.
                nullable: true
                properties:
                  acceptedBy:
                    description: >-
                      The host that accepted it, if the pool's own Secret chose that host and the
                      operator has not listed it.
                    type: string
                  acceptedFor:
                    description: >-
                      The repository, organization or enterprise for which GitHub has accepted a
                      classic pool's credential.
                    type: string
                  identity:
                    description: >-
                      The App and its installation by their IDs, with the start of its key's
                      fingerprint, or a token by the start of its SHA-256.
                    type: string
                  shared:
                    description: Whether it is kept in Paddock's namespace and granted to the pool.
                    type: boolean
                  source:
                    default: ""
                    description: "`Secret NAMESPACE/NAME`, or `vault secret NAME`."
                    type: string
                  state:
                    default: Current
                    description: |-
                      `Current`: the one that the spec names. `LastWorking`: an earlier one, which still starts runners.
                      `CleanUpOnly`: withdrawn or deleted, so it starts none. `Refused`: GitHub no longer accepts it.
                    enum:
                    - Current
                    - LastWorking
                    - CleanUpOnly
                    - Refused
                    type: string
                type: object
              desiredReplicas:
                format: int64
                nullable: true
                type: integer
              effectiveLimits:
                description: The limits that hold now, whichever object sets them.
                nullable: true
                properties:
                  limitedBy:
                    default: Spec
                    description: |-
                      What sets `maxRunners`: the `Spec` of the pool or of its autoscaler, a `Timetable`, the `Capacity` that its runners
                      have found in the cluster, or a `Suspension`.
                    enum:
                    - Spec
                    - Timetable
                    - Capacity
                    - Suspension
                    type: string
                  maxRunners:
                    description: Absent if there is no limit.
                    format: int64
                    nullable: true
                    type: integer
                  minRunners:
                    default: 0
                    description: The runners that are kept when there is no job.
                    format: int64
                    type: integer
                  nextChangeTime:
                    description: When a window next opens or closes.
                    format: date-time
                    nullable: true
                    type: string
                  policy:
                    description: The RunnerPolicy that governs the pool.
                    nullable: true
                    type: string
                  suspendedBy:
                    description: >-
                      The RunnerPolicy that suspends the pool, which need not be the one that governs
                      it.
                    nullable: true
                    type: string
                  window:
                    description: The window of that policy's timetable that is open.
                    nullable: true
                    type: string
                type: object
              exposedSecrets:
                description: >-
                  The Secrets with a GitHub credential that this pool's jobs can read, as
                  `NAMESPACE/NAME`; at most five.
                items:
                  type: string
                type: array
              lastFailure:
                description: >-
                  The last runner that failed before it had a job, or was killed during one. It
                  stays after the pool has recovered.
                nullable: true
                properties:
                  at:
                    format: date-time
                    type: string
                  exitCode:
                    format: int32
                    nullable: true
                    type: integer
                  message:
                    default: ""
                    description: What killed it during a job. Empty if it had none.
                    type: string
                  output:
                    description: The end of its log, without anything that looks like a credential.
                    type: string
                  reason:
                    type: string
                  runner:
                    type: string
                required:
                - at
                - output
                - reason
                - runner
                type: object
              observedGeneration:
                format: int64
                nullable: true
                type: integer
              provenTemplate:
                description: >-
                  The last template of which a runner was online. A pool's first template counts
                  as proven.
                nullable: true
                properties:
                  json:
                    description: The template as JSON. It is erased while a policy forbids falling back.
                    type: string
                  revision:
                    description: Its hash, which its runners have in the annotation `paddock.run/revision`.
                    type: string
                type: object
              readyReplicas:
                description: Runners whose container is running.
                format: int64
                nullable: true
                type: integer
              replicas:
                description: Runners that are starting or running.
                format: int64
                nullable: true
                type: integer
              rollout:
                description: Present until a runner of the pool's present template has been online.
                nullable: true
                properties:
                  backoff:
                    description: Present once a trial runner has failed.
                    nullable: true
                    properties:
                      failedAt:
                        format: date-time
                        type: string
                      failedSequence:
                        default: 0
                        description: The newest runner that failed.
                        format: int64
                        type: integer
                      message:
                        default: ""
                        type: string
                      probeSequence:
                        default: 0
                        description: The first runner that was made after the failure.
                        format: int64
                        type: integer
                      reason:
                        default: ""
                        type: string
                      revision:
                        default: ""
                        description: The runner spec that failed. Any other starts afresh.
                        type: string
                      strikes:
                        default: 0
                        description: Failures in a row. Runners that were started together count as one.
                        format: int64
                        type: integer
                    required:
                    - failedAt
                    type: object
                  noFallback:
                    description: Why the proven template serves no jobs meanwhile. Absent if it does.
                    nullable: true
                    type: string
                  revision:
                    description: The hash of the present template.
                    type: string
                  state:
                    default: Waiting
                    description: "`Waiting` for a job to try the template with, `Trying` it, or `Failed` and trying again slowly."
                    enum:
                    - Waiting
                    - Trying
                    - Failed
                    type: string
                type: object
              runnerVersion:
                description: The oldest version of GitHub's runner that the pool uses.
                nullable: true
                properties:
                  expiresAt:
                    description: When GitHub will refuse it. Absent if GitHub names no date.
                    format: date-time
                    nullable: true
                    type: string
                  revision:
                    description: The pool's template when it was seen.
                    type: string
                  staleNodes:
                    description: >-
                      Nodes whose copy of the image's tag has an older runner than another node's; at
                      most ten.
                    items:
                      type: string
                    type: array
                  version:
                    description: As a runner's log gave it, or else the image's tag.
                    type: string
                type: object
              runnersByStage:
                description: >-
                  A pool's runners by stage. Each is in exactly one count, and a count of 0 is
                  left out.
                nullable: true
                properties:
                  busy:
                    description: They run a job.
                    format: int64
                    type: integer
                  failed:
                    description: They failed before they had a job, and are about to be replaced.
                    format: int64
                    type: integer
                  idle:
                    description: They wait for a job.
                    format: int64
                    type: integer
                  leaving:
                    description: They will take no job, and are being removed.
                    format: int64
                    type: integer
                  refused:
                    description: GitHub or the API server refuses to launch them.
                    format: int64
                    type: integer
                  starting:
                    description: They cannot take a job yet, or GitHub shows them offline.
                    format: int64
                    type: integer
                  stranded:
                    description: They are slow to go, and no longer count against the pool's maximum.
                    format: int64
                    type: integer
                  unschedulable:
                    description: Their pods have found no node for a while.
                    format: int64
                    type: integer
                type: object
              runnersCreated:
                description: How many runners this pool has made. The next one's name follows from it.
                format: int64
                type: integer
              selector:
                description: Selects the pool's pods, for the `scale` subresource.
                type: string
              updatedReplicas:
                description: Those of them that were made from the present template.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: RunnerDeployment
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
