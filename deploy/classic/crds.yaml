# Generated from charts/paddock by `UPDATE_GENERATED=1 cargo test -p paddock-tests --test charts`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: horizontalrunnerautoscalers.actions.summerwind.dev
spec:
  group: actions.summerwind.dev
  names:
    kind: HorizontalRunnerAutoscaler
    plural: horizontalrunnerautoscalers
    shortNames:
    - hra
    singular: horizontalrunnerautoscaler
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.minReplicas
      name: Min
      type: number
    - jsonPath: .spec.maxReplicas
      name: Max
      type: number
    - jsonPath: .status.desiredReplicas
      name: Desired
      type: number
    - jsonPath: .status.scheduledOverridesSummary
      name: Schedule
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Scales a pool of GitHub Actions runners with its jobs.
        properties:
          spec:
            description: Sets the `replicas` of a RunnerDeployment or a RunnerSet.
            properties:
              capacityReservations:
                description: Extra runners, each entry until it expires. Paddock never
                  writes these.
                items:
                  properties:
                    effectiveTime:
                      description: 'Has no effect: a reservation counts from when
                        it is written.'
                      format: date-time
                      nullable: true
                      type: string
                    expirationTime:
                      description: A reservation without one does not count.
                      format: date-time
                      nullable: true
                      type: string
                    name:
                      description: For the reader only.
                      type: string
                    replicas:
                      format: int64
                      type: integer
                  type: object
                type: array
              githubAPICredentialsFrom:
                description: Replaces the controller's credentials. The target's are
                  not inherited.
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
              maxReplicas:
                description: Required.
                format: int64
                nullable: true
                type: integer
              metrics:
                description: One metric, or `PercentageRunnersBusy` and then the queue
                  metric as its fallback.
                items:
                  properties:
                    repositoryNames:
                      description: The repositories whose jobs an organization's pool
                        counts, without their owner.
                      items:
                        type: string
                      type: array
                    scaleDownAdjustment:
                      description: Runners to remove, instead of a factor.
                      format: int64
                      type: integer
                    scaleDownFactor:
                      description: Defaults to 0.7.
                      type: string
                    scaleDownThreshold:
                      description: The pool shrinks when less than this share of it
                        is busy. Defaults to 0.3.
                      type: string
                    scaleUpAdjustment:
                      description: Runners to add, instead of a factor.
                      format: int64
                      type: integer
                    scaleUpFactor:
                      description: Defaults to 1.3.
                      type: string
                    scaleUpThreshold:
                      description: The pool grows when at least this share of it is
                        busy. Defaults to 0.8.
                      type: string
                    type:
                      description: '`PercentageRunnersBusy` or `TotalNumberOfQueuedAndInProgressWorkflowRuns`.'
                      type: string
                  type: object
                type: array
              minReplicas:
                description: Required. With webhooks, these are spare runners on top
                  of the jobs.
                format: int64
                nullable: true
                type: integer
              scaleDownDelaySecondsAfterScaleOut:
                description: How long after growing the pool does not shrink. Defaults
                  to the controller's setting.
                format: int64
                nullable: true
                type: integer
              scaleTargetRef:
                default:
                  kind: RunnerDeployment
                  name: ""
                description: A pool in the autoscaler's namespace.
                properties:
                  kind:
                    default: RunnerDeployment
                    enum:
                    - RunnerDeployment
                    - RunnerSet
                    type: string
                  name:
                    default: ""
                    type: string
                type: object
              scaleUpTriggers:
                description: An entry with `githubEvent.workflowJob` turns on scaling
                  by webhook.
                items:
                  properties:
                    amount:
                      description: 'Has no effect: a job counts as one runner.'
                      format: int64
                      nullable: true
                      type: integer
                    duration:
                      description: How long a job may go without news before GitHub
                        is asked about it. Defaults to 10m.
                      type: string
                    githubEvent:
                      nullable: true
                      properties:
                        checkRun:
                          description: Has no effect.
                          nullable: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        pullRequest:
                          description: Has no effect.
                          nullable: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        push:
                          description: Has no effect.
                          nullable: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        workflowJob:
                          description: An empty object.
                          nullable: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                  type: object
                type: array
              scheduledOverrides:
                description: The first entry that is active replaces `minReplicas`.
                items:
                  properties:
                    endTime:
                      format: date-time
                      type: string
                    minReplicas:
                      format: int64
                      minimum: 0
                      nullable: true
                      type: integer
                    recurrenceRule:
                      description: Repeats in UTC. A date that a month or a year lacks
                        is skipped.
                      nullable: true
                      properties:
                        frequency:
                          enum:
                          - Daily
                          - Weekly
                          - Monthly
                          - Yearly
                          - null
                          nullable: true
                          type: string
                        untilTime:
                          description: The latest time at which a repeat may start.
                          format: date-time
                          nullable: true
                          type: string
                      type: object
                    startTime:
                      format: date-time
                      type: string
                  required:
                  - endTime
                  - startTime
                  type: object
                type: array
            type: object
          status:
            description: The webhook server writes `jobs`. The controller corrects
              them, and writes the rest.
            nullable: true
            properties:
              cacheEntries:
                description: Never written.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              conditions:
                description: 'Ready, and while they are true: Reconciling, Stalled
                  and Warning.'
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
              desiredReplicas:
                format: int64
                nullable: true
                type: integer
              forecast:
                description: What a RunnerPolicy's `warm` has learnt of the jobs,
                  as JSON.
                nullable: true
                type: string
              jobs:
                description: 'The jobs that webhooks have announced, by ID: `repository`,
                  `run`, `seenAt`, `runner` and `endedAt`.'
                maxProperties: 4200
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              lastSuccessfulScaleOutTime:
                description: When `desiredReplicas` last rose.
                format: date-time
                nullable: true
                type: string
              observedGeneration:
                format: int64
                nullable: true
                type: integer
              queuedJobs:
                description: The pool's jobs that were queued when the queue metric
                  was last read.
                format: int64
                nullable: true
                type: integer
              scheduledOverridesSummary:
                description: The next change of the minimum.
                nullable: true
                type: string
              warm:
                description: The spare runners that a RunnerPolicy's `warm` asks for
                  now.
                nullable: true
                properties:
                  forLaterStages:
                    default: 0
                    description: For the jobs that will follow those under way.
                    format: uint32
                    minimum: 0
                    type: integer
                  forNewRuns:
                    default: 0
                    description: For runs that have yet to begin. It includes the
                      pool's own minimum.
                    format: uint32
                    minimum: 0
                    type: integer
                  placeholders:
                    default: 0
                    description: How many of those for new runs are placeholder pods,
                      which hold a node and its images.
                    format: uint32
                    minimum: 0
                    type: integer
                  startSeconds:
                    description: How long a new runner took when the numbers last
                      changed. Absent until a job has waited for one.
                    format: uint32
                    minimum: 0
                    nullable: true
                    type: integer
                type: object
            type: object
        required:
        - spec
        title: HorizontalRunnerAutoscaler
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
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
            description: A number of identical runners, replaced a few at a time when
              their template changes.
            properties:
              effectiveTime:
                description: Has no effect. ARC's autoscaler writes it.
                format: date-time
                nullable: true
                type: string
              replicas:
                default: 1
                description: The runners wanted, busy ones included. An autoscaler
                  overwrites it.
                format: int64
                nullable: true
                type: integer
              selector:
                description: 'Has no effect: a pool''s runners are those that it owns.'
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
                        description: '`kubernetes` runs a job''s containers as pods.'
                        type: string
                      containers:
                        description: Those named `runner` and `docker` are completed
                          by the controller.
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
                        description: Whether to add a Docker sidecar. Defaults to
                          true.
                        nullable: true
                        type: boolean
                      dockerEnv:
                        description: For the `docker` container, unless it has its
                          own. So too its mounts and resources.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      dockerMTU:
                        format: int64
                        nullable: true
                        type: integer
                      dockerRegistryMirror:
                        description: An empty string switches the controller's default
                          off.
                        nullable: true
                        type: string
                      dockerVarRunVolumeSizeLimit:
                        description: The size of the volume that holds Docker's socket.
                          Defaults to 1M.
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
                        description: The runner container is privileged and runs Docker
                          itself. The image has to be made for that.
                        nullable: true
                        type: boolean
                      enableServiceLinks:
                        nullable: true
                        type: boolean
                      enterprise:
                        description: The enterprise to serve. Exactly one of the three
                          scopes must be set.
                        nullable: true
                        pattern: ^[^/]+$
                        type: string
                      env:
                        description: For the `runner` container, unless it has its
                          own. So too `envFrom`, `imagePullPolicy` and `resources`.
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
                        description: Whether a runner takes one job only. Defaults
                          to true.
                        nullable: true
                        type: boolean
                      ephemeralContainers:
                        description: 'Has no effect: Kubernetes refuses them in a
                          new pod.'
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
                        description: 'Labels beside those that a runner adds itself:
                          `self-hosted`, its OS and its architecture.'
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
                        description: '`owner/name`.'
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
                        description: The size of the `runner` volume. Zero leaves
                          the volume out.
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
                        description: The claim behind each runner's work folder in
                          `kubernetes` mode.
                        nullable: true
                        properties:
                          accessModes:
                            default: []
                            description: '`ReadWriteOnce`, `ReadWriteMany` or both.'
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
                      rule: '[has(self.enterprise), has(self.organization), has(self.repository)].exists_one(given,
                        given)'
                    - message: containerMode kubernetes needs a workVolumeClaimTemplate
                      rule: '!has(self.containerMode) || self.containerMode != ''kubernetes''
                        || has(self.workVolumeClaimTemplate)'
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
                    description: Failures in a row. Runners that were started together
                      count as one.
                    format: int64
                    type: integer
                required:
                - failedAt
                type: object
              conditions:
                description: 'Ready, and while they are true: Reconciling, Stalled
                  and Warning.'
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
                description: The credential that Paddock really uses for a pool. It
                  differs from the spec's while a change is refused.
                nullable: true
                properties:
                  acceptedBy:
                    description: The host that accepted it, if the pool's own Secret
                      chose that host and the operator has not listed it.
                    type: string
                  acceptedFor:
                    description: The repository, organization or enterprise for which
                      GitHub has accepted a classic pool's credential.
                    type: string
                  identity:
                    description: The App and its installation by their IDs, with the
                      start of its key's fingerprint, or a token by the start of its
                      SHA-256.
                    type: string
                  shared:
                    description: Whether it is kept in Paddock's namespace and granted
                      to the pool.
                    type: boolean
                  source:
                    default: ""
                    description: '`Secret NAMESPACE/NAME`, or `vault secret NAME`.'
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
                    description: The RunnerPolicy that suspends the pool, which need
                      not be the one that governs it.
                    nullable: true
                    type: string
                  window:
                    description: The window of that policy's timetable that is open.
                    nullable: true
                    type: string
                type: object
              exposedSecrets:
                description: The Secrets with a GitHub credential that this pool's
                  jobs can read, as `NAMESPACE/NAME`; at most five.
                items:
                  type: string
                type: array
              lastFailure:
                description: The last runner that failed before it had a job, or was
                  killed during one. It stays after the pool has recovered.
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
                    description: The end of its log, without anything that looks like
                      a credential.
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
                description: The last template of which a runner was online. A pool's
                  first template counts as proven.
                nullable: true
                properties:
                  json:
                    description: The template as JSON. It is erased while a policy
                      forbids falling back.
                    type: string
                  revision:
                    description: Its hash, which its runners have in the annotation
                      `paddock.run/revision`.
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
                description: Present until a runner of the pool's present template
                  has been online.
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
                        description: The runner spec that failed. Any other starts
                          afresh.
                        type: string
                      strikes:
                        default: 0
                        description: Failures in a row. Runners that were started
                          together count as one.
                        format: int64
                        type: integer
                    required:
                    - failedAt
                    type: object
                  noFallback:
                    description: Why the proven template serves no jobs meanwhile.
                      Absent if it does.
                    nullable: true
                    type: string
                  revision:
                    description: The hash of the present template.
                    type: string
                  state:
                    default: Waiting
                    description: '`Waiting` for a job to try the template with, `Trying`
                      it, or `Failed` and trying again slowly.'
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
                    description: When GitHub will refuse it. Absent if GitHub names
                      no date.
                    format: date-time
                    nullable: true
                    type: string
                  revision:
                    description: The pool's template when it was seen.
                    type: string
                  staleNodes:
                    description: Nodes whose copy of the image's tag has an older
                      runner than another node's; at most ten.
                    items:
                      type: string
                    type: array
                  version:
                    description: As a runner's log gave it, or else the image's tag.
                    type: string
                type: object
              runnersByStage:
                description: A pool's runners by stage. Each is in exactly one count,
                  and a count of 0 is left out.
                nullable: true
                properties:
                  busy:
                    description: They run a job.
                    format: int64
                    type: integer
                  failed:
                    description: They failed before they had a job, and are about
                      to be replaced.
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
                    description: They cannot take a job yet, or GitHub shows them
                      offline.
                    format: int64
                    type: integer
                  stranded:
                    description: They are slow to go, and no longer count against
                      the pool's maximum.
                    format: int64
                    type: integer
                  unschedulable:
                    description: Their pods have found no node for a while.
                    format: int64
                    type: integer
                type: object
              runnersCreated:
                description: How many runners this pool has made. The next one's name
                  follows from it.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: runnerreplicasets.actions.summerwind.dev
spec:
  group: actions.summerwind.dev
  names:
    kind: RunnerReplicaSet
    plural: runnerreplicasets
    shortNames:
    - rrs
    singular: runnerreplicaset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Desired
      type: number
    - jsonPath: .status.replicas
      name: Current
      type: number
    - jsonPath: .status.readyReplicas
      name: Ready
      type: number
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The runners of one RunnerDeployment.
        properties:
          spec:
            description: A RunnerDeployment's runners. It has one of these, which
              is edited in place.
            properties:
              effectiveTime:
                description: Has no effect. ARC's autoscaler writes it.
                format: date-time
                nullable: true
                type: string
              replicas:
                default: 1
                description: The runners wanted, busy ones included. An autoscaler
                  overwrites it.
                format: int64
                nullable: true
                type: integer
              selector:
                description: 'Has no effect: a pool''s runners are those that it owns.'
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
                        description: '`kubernetes` runs a job''s containers as pods.'
                        type: string
                      containers:
                        description: Those named `runner` and `docker` are completed
                          by the controller.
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
                        description: Whether to add a Docker sidecar. Defaults to
                          true.
                        nullable: true
                        type: boolean
                      dockerEnv:
                        description: For the `docker` container, unless it has its
                          own. So too its mounts and resources.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      dockerMTU:
                        format: int64
                        nullable: true
                        type: integer
                      dockerRegistryMirror:
                        description: An empty string switches the controller's default
                          off.
                        nullable: true
                        type: string
                      dockerVarRunVolumeSizeLimit:
                        description: The size of the volume that holds Docker's socket.
                          Defaults to 1M.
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
                        description: The runner container is privileged and runs Docker
                          itself. The image has to be made for that.
                        nullable: true
                        type: boolean
                      enableServiceLinks:
                        nullable: true
                        type: boolean
                      enterprise:
                        description: The enterprise to serve. Exactly one of the three
                          scopes must be set.
                        nullable: true
                        pattern: ^[^/]+$
                        type: string
                      env:
                        description: For the `runner` container, unless it has its
                          own. So too `envFrom`, `imagePullPolicy` and `resources`.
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
                        description: Whether a runner takes one job only. Defaults
                          to true.
                        nullable: true
                        type: boolean
                      ephemeralContainers:
                        description: 'Has no effect: Kubernetes refuses them in a
                          new pod.'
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
                        description: 'Labels beside those that a runner adds itself:
                          `self-hosted`, its OS and its architecture.'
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
                        description: '`owner/name`.'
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
                        description: The size of the `runner` volume. Zero leaves
                          the volume out.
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
                        description: The claim behind each runner's work folder in
                          `kubernetes` mode.
                        nullable: true
                        properties:
                          accessModes:
                            default: []
                            description: '`ReadWriteOnce`, `ReadWriteMany` or both.'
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
                      rule: '[has(self.enterprise), has(self.organization), has(self.repository)].exists_one(given,
                        given)'
                    - message: containerMode kubernetes needs a workVolumeClaimTemplate
                      rule: '!has(self.containerMode) || self.containerMode != ''kubernetes''
                        || has(self.workVolumeClaimTemplate)'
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
                    description: Failures in a row. Runners that were started together
                      count as one.
                    format: int64
                    type: integer
                required:
                - failedAt
                type: object
              conditions:
                description: 'Ready, and while they are true: Reconciling, Stalled
                  and Warning.'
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
                description: The credential that Paddock really uses for a pool. It
                  differs from the spec's while a change is refused.
                nullable: true
                properties:
                  acceptedBy:
                    description: The host that accepted it, if the pool's own Secret
                      chose that host and the operator has not listed it.
                    type: string
                  acceptedFor:
                    description: The repository, organization or enterprise for which
                      GitHub has accepted a classic pool's credential.
                    type: string
                  identity:
                    description: The App and its installation by their IDs, with the
                      start of its key's fingerprint, or a token by the start of its
                      SHA-256.
                    type: string
                  shared:
                    description: Whether it is kept in Paddock's namespace and granted
                      to the pool.
                    type: boolean
                  source:
                    default: ""
                    description: '`Secret NAMESPACE/NAME`, or `vault secret NAME`.'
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
                    description: The RunnerPolicy that suspends the pool, which need
                      not be the one that governs it.
                    nullable: true
                    type: string
                  window:
                    description: The window of that policy's timetable that is open.
                    nullable: true
                    type: string
                type: object
              exposedSecrets:
                description: The Secrets with a GitHub credential that this pool's
                  jobs can read, as `NAMESPACE/NAME`; at most five.
                items:
                  type: string
                type: array
              lastFailure:
                description: The last runner that failed before it had a job, or was
                  killed during one. It stays after the pool has recovered.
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
                    description: The end of its log, without anything that looks like
                      a credential.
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
                description: The last template of which a runner was online. A pool's
                  first template counts as proven.
                nullable: true
                properties:
                  json:
                    description: The template as JSON. It is erased while a policy
                      forbids falling back.
                    type: string
                  revision:
                    description: Its hash, which its runners have in the annotation
                      `paddock.run/revision`.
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
                description: Present until a runner of the pool's present template
                  has been online.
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
                        description: The runner spec that failed. Any other starts
                          afresh.
                        type: string
                      strikes:
                        default: 0
                        description: Failures in a row. Runners that were started
                          together count as one.
                        format: int64
                        type: integer
                    required:
                    - failedAt
                    type: object
                  noFallback:
                    description: Why the proven template serves no jobs meanwhile.
                      Absent if it does.
                    nullable: true
                    type: string
                  revision:
                    description: The hash of the present template.
                    type: string
                  state:
                    default: Waiting
                    description: '`Waiting` for a job to try the template with, `Trying`
                      it, or `Failed` and trying again slowly.'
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
                    description: When GitHub will refuse it. Absent if GitHub names
                      no date.
                    format: date-time
                    nullable: true
                    type: string
                  revision:
                    description: The pool's template when it was seen.
                    type: string
                  staleNodes:
                    description: Nodes whose copy of the image's tag has an older
                      runner than another node's; at most ten.
                    items:
                      type: string
                    type: array
                  version:
                    description: As a runner's log gave it, or else the image's tag.
                    type: string
                type: object
              runnersByStage:
                description: A pool's runners by stage. Each is in exactly one count,
                  and a count of 0 is left out.
                nullable: true
                properties:
                  busy:
                    description: They run a job.
                    format: int64
                    type: integer
                  failed:
                    description: They failed before they had a job, and are about
                      to be replaced.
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
                    description: They cannot take a job yet, or GitHub shows them
                      offline.
                    format: int64
                    type: integer
                  stranded:
                    description: They are slow to go, and no longer count against
                      the pool's maximum.
                    format: int64
                    type: integer
                  unschedulable:
                    description: Their pods have found no node for a while.
                    format: int64
                    type: integer
                type: object
              runnersCreated:
                description: How many runners this pool has made. The next one's name
                  follows from it.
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
        title: RunnerReplicaSet
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: runners.actions.summerwind.dev
spec:
  group: actions.summerwind.dev
  names:
    kind: Runner
    plural: runners
    singular: runner
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.enterprise
      name: Enterprise
      type: string
    - jsonPath: .spec.organization
      name: Organization
      type: string
    - jsonPath: .spec.repository
      name: Repository
      type: string
    - jsonPath: .spec.group
      name: Group
      type: string
    - jsonPath: .spec.labels
      name: Labels
      type: string
    - jsonPath: .status.phase
      name: Status
      type: string
    - jsonPath: .status.message
      name: Message
      type: string
    - jsonPath: .status.workflow.repository
      name: WF Repo
      type: string
    - jsonPath: .status.workflow.runID
      name: WF Run
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One GitHub Actions runner.
        properties:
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
                description: '`kubernetes` runs a job''s containers as pods.'
                type: string
              containers:
                description: Those named `runner` and `docker` are completed by the
                  controller.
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
                description: For the `docker` container, unless it has its own. So
                  too its mounts and resources.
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
                description: The size of the volume that holds Docker's socket. Defaults
                  to 1M.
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
                description: The runner container is privileged and runs Docker itself.
                  The image has to be made for that.
                nullable: true
                type: boolean
              enableServiceLinks:
                nullable: true
                type: boolean
              enterprise:
                description: The enterprise to serve. Exactly one of the three scopes
                  must be set.
                nullable: true
                pattern: ^[^/]+$
                type: string
              env:
                description: For the `runner` container, unless it has its own. So
                  too `envFrom`, `imagePullPolicy` and `resources`.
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
                description: 'Has no effect: Kubernetes refuses them in a new pod.'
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
                description: 'Labels beside those that a runner adds itself: `self-hosted`,
                  its OS and its architecture.'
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
                description: '`owner/name`.'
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
                description: The size of the `runner` volume. Zero leaves the volume
                  out.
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
                description: The claim behind each runner's work folder in `kubernetes`
                  mode.
                nullable: true
                properties:
                  accessModes:
                    default: []
                    description: '`ReadWriteOnce`, `ReadWriteMany` or both.'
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
              rule: '[has(self.enterprise), has(self.organization), has(self.repository)].exists_one(given,
                given)'
            - message: containerMode kubernetes needs a workVolumeClaimTemplate
              rule: '!has(self.containerMode) || self.containerMode != ''kubernetes''
                || has(self.workVolumeClaimTemplate)'
          status:
            description: The runner's pod, registration and job.
            nullable: true
            properties:
              busy:
                description: Whether the runner has a job, by the latest word from
                  GitHub or the hook. Stays true on an ephemeral runner.
                type: boolean
              conditions:
                description: 'Ready, and while they are true: Reconciling, Stalled
                  and Warning.'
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
              endedAt:
                description: When the runner was seen to end.
                format: date-time
                nullable: true
                type: string
              exitCode:
                format: int32
                nullable: true
                type: integer
              hook:
                description: The status hook's last report. A job's own code can forge
                  it.
                nullable: true
                properties:
                  hadJob:
                    description: Whether any report so far was `Running`.
                    type: boolean
                  phase:
                    default: ""
                    description: '`Registering`, `Idle` or `Running`.'
                    type: string
                  reportedAt:
                    format: date-time
                    type: string
                required:
                - reportedAt
                type: object
              lastRegistrationCheckTime:
                description: When GitHub first listed the runner. Unlike `runnerId`,
                  this survives under ARC's CRD.
                format: date-time
                nullable: true
                type: string
              launchedWith:
                description: A lone Runner's settings when its pod was made. It stays
                  registered by those, whatever the spec says later.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              message:
                type: string
              observedGeneration:
                format: int64
                nullable: true
                type: integer
              phase:
                description: |-
                  `Pending`, `Running`, `Succeeded` or `Failed`. With the status hook, a runner that is up is
                  `Registering`, `Idle`, or `Running` a job.
                type: string
              podUID:
                description: The runner's pod. A runner never gets a second one.
                type: string
              ready:
                description: The pod's Ready condition, not GitHub's view.
                type: boolean
              reason:
                type: string
              registration:
                description: Never written. ARC keeps the registration token here,
                  in clear text.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              runnerId:
                description: Set once GitHub has listed the runner.
                format: int64
                nullable: true
                type: integer
              workflow:
                description: The job that the hook last reported.
                nullable: true
                properties:
                  action:
                    type: string
                  job:
                    type: string
                  name:
                    type: string
                  repository:
                    type: string
                  repositoryOwner:
                    type: string
                  runID:
                    type: string
                  runNumber:
                    type: string
                type: object
            type: object
        required:
        - spec
        title: Runner
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: runnersets.actions.summerwind.dev
spec:
  group: actions.summerwind.dev
  names:
    kind: RunnerSet
    plural: runnersets
    singular: runnerset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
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
        description: A pool of GitHub Actions runners with a full pod template and
          reusable volumes.
        properties:
          spec:
            description: A pool with a full pod template, and volumes that pass from
              one runner to the next.
            properties:
              containerMode:
                description: '`kubernetes` runs a job''s containers as pods.'
                type: string
              dockerEnabled:
                description: Whether to add a Docker sidecar. Defaults to true.
                nullable: true
                type: boolean
              dockerMTU:
                format: int64
                nullable: true
                type: integer
              dockerRegistryMirror:
                description: An empty string switches the controller's default off.
                nullable: true
                type: string
              dockerVarRunVolumeSizeLimit:
                description: The size of the volume that holds Docker's socket. Defaults
                  to 1M.
                nullable: true
                x-kubernetes-int-or-string: true
              dockerdWithinRunnerContainer:
                description: The runner container is privileged and runs Docker itself.
                  The image has to be made for that.
                nullable: true
                type: boolean
              effectiveTime:
                description: Has no effect. ARC's autoscaler writes it.
                format: date-time
                nullable: true
                type: string
              enterprise:
                description: The enterprise to serve. Exactly one of the three scopes
                  must be set.
                nullable: true
                pattern: ^[^/]+$
                type: string
              ephemeral:
                description: Whether a runner takes one job only. Defaults to true.
                nullable: true
                type: boolean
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
              image:
                description: Wins over the image of the `runner` container.
                type: string
              labels:
                description: 'Labels beside those that a runner adds itself: `self-hosted`,
                  its OS and its architecture.'
                items:
                  type: string
                type: array
              minReadySeconds:
                description: 'Has no effect: there are no StatefulSets.'
                format: int64
                nullable: true
                type: integer
              ordinals:
                description: 'Has no effect: there are no StatefulSets.'
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              organization:
                nullable: true
                pattern: ^[^/]+$
                type: string
              persistentVolumeClaimRetentionPolicy:
                description: Each is `Retain` or `Delete`.
                nullable: true
                properties:
                  whenDeleted:
                    description: For the claims of a deleted set. Defaults to `Delete`,
                      and to `Retain` for those taken over from ARC.
                    type: string
                  whenScaled:
                    description: For the claims that a smaller set no longer needs.
                      Defaults to `Retain`.
                    type: string
                type: object
              podManagementPolicy:
                description: 'Has no effect: there are no StatefulSets.'
                nullable: true
                type: string
              replicas:
                default: 1
                description: The runners wanted, busy ones included. An autoscaler
                  overwrites it.
                format: int64
                nullable: true
                type: integer
              repository:
                description: '`owner/name`.'
                nullable: true
                pattern: ^[^/]+/[^/]+$
                type: string
              revisionHistoryLimit:
                description: 'Has no effect: there are no StatefulSets.'
                format: int64
                nullable: true
                type: integer
              selector:
                description: 'Has no effect: a pool''s runners are those that it owns.'
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              serviceAccountName:
                description: The pods' ServiceAccount in `kubernetes` mode.
                type: string
              serviceName:
                description: The pods' subdomain.
                type: string
              template:
                description: The runner pod, as a pod template.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              updateStrategy:
                description: 'Has no effect: there are no StatefulSets.'
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              volumeClaimTemplates:
                description: Each runner gets a claim from each of these. A finished
                  runner's claims go to the next.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              volumeSizeLimit:
                description: The size of the `runner` volume. Zero leaves the volume
                  out.
                nullable: true
                x-kubernetes-int-or-string: true
              volumeStorageMedium:
                nullable: true
                type: string
              workDir:
                description: Defaults to `/runner/_work`.
                type: string
              workVolumeClaimTemplate:
                description: The claim behind each runner's work folder in `kubernetes`
                  mode.
                nullable: true
                properties:
                  accessModes:
                    default: []
                    description: '`ReadWriteOnce`, `ReadWriteMany` or both.'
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
                    description: Failures in a row. Runners that were started together
                      count as one.
                    format: int64
                    type: integer
                required:
                - failedAt
                type: object
              conditions:
                description: 'Ready, and while they are true: Reconciling, Stalled
                  and Warning.'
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
                description: The credential that Paddock really uses for a pool. It
                  differs from the spec's while a change is refused.
                nullable: true
                properties:
                  acceptedBy:
                    description: The host that accepted it, if the pool's own Secret
                      chose that host and the operator has not listed it.
                    type: string
                  acceptedFor:
                    description: The repository, organization or enterprise for which
                      GitHub has accepted a classic pool's credential.
                    type: string
                  identity:
                    description: The App and its installation by their IDs, with the
                      start of its key's fingerprint, or a token by the start of its
                      SHA-256.
                    type: string
                  shared:
                    description: Whether it is kept in Paddock's namespace and granted
                      to the pool.
                    type: boolean
                  source:
                    default: ""
                    description: '`Secret NAMESPACE/NAME`, or `vault secret NAME`.'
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
                    description: The RunnerPolicy that suspends the pool, which need
                      not be the one that governs it.
                    nullable: true
                    type: string
                  window:
                    description: The window of that policy's timetable that is open.
                    nullable: true
                    type: string
                type: object
              exposedSecrets:
                description: The Secrets with a GitHub credential that this pool's
                  jobs can read, as `NAMESPACE/NAME`; at most five.
                items:
                  type: string
                type: array
              lastFailure:
                description: The last runner that failed before it had a job, or was
                  killed during one. It stays after the pool has recovered.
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
                    description: The end of its log, without anything that looks like
                      a credential.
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
                description: The last template of which a runner was online. A pool's
                  first template counts as proven.
                nullable: true
                properties:
                  json:
                    description: The template as JSON. It is erased while a policy
                      forbids falling back.
                    type: string
                  revision:
                    description: Its hash, which its runners have in the annotation
                      `paddock.run/revision`.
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
                description: Present until a runner of the pool's present template
                  has been online.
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
                        description: The runner spec that failed. Any other starts
                          afresh.
                        type: string
                      strikes:
                        default: 0
                        description: Failures in a row. Runners that were started
                          together count as one.
                        format: int64
                        type: integer
                    required:
                    - failedAt
                    type: object
                  noFallback:
                    description: Why the proven template serves no jobs meanwhile.
                      Absent if it does.
                    nullable: true
                    type: string
                  revision:
                    description: The hash of the present template.
                    type: string
                  state:
                    default: Waiting
                    description: '`Waiting` for a job to try the template with, `Trying`
                      it, or `Failed` and trying again slowly.'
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
                    description: When GitHub will refuse it. Absent if GitHub names
                      no date.
                    format: date-time
                    nullable: true
                    type: string
                  revision:
                    description: The pool's template when it was seen.
                    type: string
                  staleNodes:
                    description: Nodes whose copy of the image's tag has an older
                      runner than another node's; at most ten.
                    items:
                      type: string
                    type: array
                  version:
                    description: As a runner's log gave it, or else the image's tag.
                    type: string
                type: object
              runnersByStage:
                description: A pool's runners by stage. Each is in exactly one count,
                  and a count of 0 is left out.
                nullable: true
                properties:
                  busy:
                    description: They run a job.
                    format: int64
                    type: integer
                  failed:
                    description: They failed before they had a job, and are about
                      to be replaced.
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
                    description: They cannot take a job yet, or GitHub shows them
                      offline.
                    format: int64
                    type: integer
                  stranded:
                    description: They are slow to go, and no longer count against
                      the pool's maximum.
                    format: int64
                    type: integer
                  unschedulable:
                    description: Their pods have found no node for a while.
                    format: int64
                    type: integer
                type: object
              runnersCreated:
                description: How many runners this pool has made. The next one's name
                  follows from it.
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
        title: RunnerSet
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
