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
                      description: When the reservation ends. A reservation without
                        this time does not count.
                      format: date-time
                      nullable: true
                      type: string
                    name:
                      description: A name for your own use. It has no effect.
                      type: string
                    replicas:
                      description: How many runners to add.
                      format: int64
                      type: integer
                  type: object
                type: array
              githubAPICredentialsFrom:
                description: A credential to use in place of the controller's. The
                  target pool's is not inherited.
                nullable: true
                properties:
                  secretRef:
                    description: The Secret that holds the credential.
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The name of a Secret in this namespace, or of
                          one that is shared from Paddock's.
                        type: string
                    type: object
                type: object
              maxReplicas:
                description: Required. The most runners at once.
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
                      description: What the number of runners is multiplied by when
                        the pool shrinks. Defaults to 0.7.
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
                      description: What the number of runners is multiplied by when
                        the pool grows. Defaults to 1.3.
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
                description: Required. The fewest runners to keep. With webhooks,
                  these are spare runners on top of the jobs.
                format: int64
                nullable: true
                type: integer
              scaleDownDelaySecondsAfterScaleOut:
                description: |-
                  How many seconds the pool waits after growing before it may shrink. Defaults to the controller's
                  setting.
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
                    description: The pool's kind. Defaults to `RunnerDeployment`.
                    enum:
                    - RunnerDeployment
                    - RunnerSet
                    type: string
                  name:
                    default: ""
                    description: The pool's name.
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
                      description: How long Paddock waits for a job's next webhook
                        before it asks GitHub about the job. Defaults to 10m.
                      type: string
                    githubEvent:
                      description: The webhook event to scale by.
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
                          description: Set it to `{}` to scale by `workflow_job` events.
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
                      description: When the first occurrence ends.
                      format: date-time
                      type: string
                    minReplicas:
                      description: The minimum while the override is active.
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
                          description: How often the override repeats. Absent means
                            that it does not.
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
                      description: When the first occurrence starts.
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
                description: Paddock never writes this field of ARC's.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              conditions:
                description: The Ready condition. Reconciling, Stalled and Warning
                  appear only while true.
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause and the fix, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: '`Ready`, `Reconciling`, `Stalled` or `Warning`.'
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
                description: The number of runners that the autoscaler wants the pool
                  to have.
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
                description: The `metadata.generation` that this status describes.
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
                    description: Spare runners for the later jobs of workflow runs
                      that are under way.
                    format: uint32
                    minimum: 0
                    type: integer
                  forNewRuns:
                    default: 0
                    description: Spare runners for workflow runs that have yet to
                      begin. This includes the pool's own minimum.
                    format: uint32
                    minimum: 0
                    type: integer
                  placeholders:
                    default: 0
                    description: How many of `forNewRuns` are placeholder pods, which
                      hold a node and its images.
                    format: uint32
                    minimum: 0
                    type: integer
                  startSeconds:
                    description: |-
                      How many seconds a new runner took to start, as of the last change to these numbers. Absent until a
                      job has waited for a new runner.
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
                description: What each Runner is made from.
                properties:
                  metadata:
                    description: Metadata for each Runner.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for each Runner and its pod.
                        type: object
                      finalizers:
                        description: Finalizers for each Runner.
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: Kubernetes labels for each Runner and its pod.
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
                        description: As in a pod's spec.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      automountServiceAccountToken:
                        description: As in a pod's spec.
                        nullable: true
                        type: boolean
                      containerMode:
                        description: '`kubernetes` runs a job''s containers as pods.'
                        type: string
                      containers:
                        description: The pod's containers. The controller fills in
                          what those named `runner` and `docker` lack.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      dnsConfig:
                        description: As in a pod's spec.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      dnsPolicy:
                        description: As in a pod's spec.
                        type: string
                      dockerEnabled:
                        description: Whether to add a Docker sidecar. Defaults to
                          true.
                        nullable: true
                        type: boolean
                      dockerEnv:
                        description: Variables for the `docker` container, unless
                          it has its own in `containers`.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      dockerMTU:
                        description: The MTU of Docker's default network, in bytes.
                        format: int64
                        nullable: true
                        type: integer
                      dockerRegistryMirror:
                        description: The URL of a registry mirror for Docker. An empty
                          string switches the controller's default off.
                        nullable: true
                        type: string
                      dockerVarRunVolumeSizeLimit:
                        description: The size of the volume that holds Docker's socket.
                          Defaults to 1M.
                        nullable: true
                        x-kubernetes-int-or-string: true
                      dockerVolumeMounts:
                        description: Mounts for the `docker` container, unless it
                          has its own in `containers`.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      dockerdContainerResources:
                        description: Requests and limits for the `docker` container,
                          unless it has its own in `containers`.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      dockerdWithinRunnerContainer:
                        description: The runner container is privileged and runs Docker
                          itself. The image has to be made for that.
                        nullable: true
                        type: boolean
                      enableServiceLinks:
                        description: As in a pod's spec.
                        nullable: true
                        type: boolean
                      enterprise:
                        description: The enterprise to serve. Set exactly one of `enterprise`,
                          `organization` and `repository`.
                        nullable: true
                        pattern: ^[^/]+$
                        type: string
                      env:
                        description: Variables for the `runner` container, unless
                          it has its own in `containers`.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      envFrom:
                        description: Sources of variables for the `runner` container,
                          unless it has its own in `containers`.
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
                        description: A credential to use in place of the controller's.
                        nullable: true
                        properties:
                          secretRef:
                            description: The Secret that holds the credential.
                            nullable: true
                            properties:
                              name:
                                default: ""
                                description: The name of a Secret in this namespace,
                                  or of one that is shared from Paddock's.
                                type: string
                            type: object
                        type: object
                      group:
                        description: The runner group. A repository has none.
                        type: string
                      hostAliases:
                        description: As in a pod's spec.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      image:
                        description: The runner's image. It wins over the image of
                          the `runner` container.
                        type: string
                      imagePullPolicy:
                        description: For the `runner` container, unless it has its
                          own in `containers`. Defaults to `Always`.
                        type: string
                      imagePullSecrets:
                        description: As in a pod's spec. Defaults to the controller's
                          setting.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      initContainers:
                        description: As in a pod's spec.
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
                        description: As in a pod's spec.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      organization:
                        description: The organization to serve.
                        nullable: true
                        pattern: ^[^/]+$
                        type: string
                      priorityClassName:
                        description: As in a pod's spec.
                        type: string
                      repository:
                        description: The repository to serve, as `owner/name`.
                        nullable: true
                        pattern: ^[^/]+/[^/]+$
                        type: string
                      resources:
                        description: Requests and limits for the `runner` container,
                          unless it has its own in `containers`.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      runtimeClassName:
                        description: As in a pod's spec.
                        nullable: true
                        type: string
                      securityContext:
                        description: As in a pod's spec.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      serviceAccountName:
                        description: As in a pod's spec. In `kubernetes` mode, the
                          account needs permission to create pods.
                        type: string
                      sidecarContainers:
                        description: Ordinary containers, added last.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      terminationGracePeriodSeconds:
                        description: As in a pod's spec.
                        format: int64
                        nullable: true
                        type: integer
                      tolerations:
                        description: As in a pod's spec.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      topologySpreadConstraints:
                        description: As in a pod's spec.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      volumeMounts:
                        description: Mounts to add to the pod's first container, which
                          is normally `runner`.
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
                        description: 'The `medium` of the `runner` volume, which is
                          an emptyDir: `Memory`, or empty for the node''s disk.'
                        nullable: true
                        type: string
                      volumes:
                        description: As in a pod's spec.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      workDir:
                        description: The folder in which jobs run. Defaults to `/runner/_work`.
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
                            description: The claim's size, as in a PersistentVolumeClaim's
                              spec.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          storageClassName:
                            default: ""
                            description: The claim's storage class.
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
                    description: When `strikes` last rose. The pause before the next
                      runner counts from then.
                    format: date-time
                    type: string
                  failedSequence:
                    default: 0
                    description: The sequence number of the newest runner that failed.
                    format: int64
                    type: integer
                  message:
                    default: ""
                    description: The explanation of `reason`.
                    type: string
                  probeSequence:
                    default: 0
                    description: The sequence number of the first runner that was
                      made after the failure.
                    format: int64
                    type: integer
                  reason:
                    default: ""
                    description: The failure's reason, in one word.
                    type: string
                  revision:
                    default: ""
                    description: The hash of the template that failed. A changed template
                      starts without a back-off.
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
                description: The Ready condition. Reconciling, Stalled and Warning
                  appear only while true.
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause and the fix, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: '`Ready`, `Reconciling`, `Stalled` or `Warning`.'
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
                    description: |-
                      The host that accepted it, if the pool's own Secret chose that host and `githubHosts` does not list
                      it.
                    type: string
                  acceptedFor:
                    description: The repository, organization or enterprise for which
                      GitHub has accepted a classic pool's credential.
                    type: string
                  identity:
                    description: |-
                      For an App, its ID, its installation's ID and the start of its key's fingerprint. For a token, the
                      start of its SHA-256.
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
                description: The number of runners that the pool should have.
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
                    description: The most runners at once. Absent if there is no limit.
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
                    description: When Paddock saw the failure.
                    format: date-time
                    type: string
                  exitCode:
                    description: The exit code of the container that ended the runner,
                      if there is one.
                    format: int32
                    nullable: true
                    type: integer
                  message:
                    default: ""
                    description: What killed the runner during a job, or why it failed
                      without any output. Otherwise empty.
                    type: string
                  output:
                    description: The end of its log, without anything that looks like
                      a credential.
                    type: string
                  reason:
                    description: The failure's reason, in one word.
                    type: string
                  runner:
                    description: The runner's name.
                    type: string
                required:
                - at
                - output
                - reason
                - runner
                type: object
              observedGeneration:
                description: The `metadata.generation` that this status describes.
                format: int64
                nullable: true
                type: integer
              provenTemplate:
                description: The latest template with which a runner came online.
                  A pool's first template counts as proven.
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
                        description: When `strikes` last rose. The pause before the
                          next runner counts from then.
                        format: date-time
                        type: string
                      failedSequence:
                        default: 0
                        description: The sequence number of the newest runner that
                          failed.
                        format: int64
                        type: integer
                      message:
                        default: ""
                        description: The explanation of `reason`.
                        type: string
                      probeSequence:
                        default: 0
                        description: The sequence number of the first runner that
                          was made after the failure.
                        format: int64
                        type: integer
                      reason:
                        default: ""
                        description: The failure's reason, in one word.
                        type: string
                      revision:
                        default: ""
                        description: The hash of the template that failed. A changed
                          template starts without a back-off.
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
                    description: The hash of the template that the pool had when this
                      version was seen.
                    type: string
                  staleNodes:
                    description: Nodes whose copy of the image's tag has an older
                      runner than another node's; at most ten.
                    items:
                      type: string
                    type: array
                  version:
                    description: The version in a runner's log, or else in the image's
                      tag.
                    type: string
                type: object
              runnersByStage:
                description: A pool's runners by stage. Each is in exactly one count,
                  and a count of 0 is left out.
                nullable: true
                properties:
                  busy:
                    description: Runners that run a job.
                    format: int64
                    type: integer
                  failed:
                    description: Runners that failed before they had a job, and are
                      about to be replaced.
                    format: int64
                    type: integer
                  idle:
                    description: Runners that wait for a job.
                    format: int64
                    type: integer
                  leaving:
                    description: Runners that will take no job, and are being removed.
                    format: int64
                    type: integer
                  refused:
                    description: Runners that GitHub or the API server refuses to
                      create.
                    format: int64
                    type: integer
                  starting:
                    description: Runners that cannot take a job yet, or that GitHub
                      shows as offline.
                    format: int64
                    type: integer
                  stranded:
                    description: Runners that are slow to remove, and no longer count
                      against the pool's maximum.
                    format: int64
                    type: integer
                  unschedulable:
                    description: Runners whose pods have found no node for a while.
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
                description: How many of `replicas` were made from the present template.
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
                description: What each Runner is made from.
                properties:
                  metadata:
                    description: Metadata for each Runner.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for each Runner and its pod.
                        type: object
                      finalizers:
                        description: Finalizers for each Runner.
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: Kubernetes labels for each Runner and its pod.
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
                        description: As in a pod's spec.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      automountServiceAccountToken:
                        description: As in a pod's spec.
                        nullable: true
                        type: boolean
                      containerMode:
                        description: '`kubernetes` runs a job''s containers as pods.'
                        type: string
                      containers:
                        description: The pod's containers. The controller fills in
                          what those named `runner` and `docker` lack.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      dnsConfig:
                        description: As in a pod's spec.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      dnsPolicy:
                        description: As in a pod's spec.
                        type: string
                      dockerEnabled:
                        description: Whether to add a Docker sidecar. Defaults to
                          true.
                        nullable: true
                        type: boolean
                      dockerEnv:
                        description: Variables for the `docker` container, unless
                          it has its own in `containers`.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      dockerMTU:
                        description: The MTU of Docker's default network, in bytes.
                        format: int64
                        nullable: true
                        type: integer
                      dockerRegistryMirror:
                        description: The URL of a registry mirror for Docker. An empty
                          string switches the controller's default off.
                        nullable: true
                        type: string
                      dockerVarRunVolumeSizeLimit:
                        description: The size of the volume that holds Docker's socket.
                          Defaults to 1M.
                        nullable: true
                        x-kubernetes-int-or-string: true
                      dockerVolumeMounts:
                        description: Mounts for the `docker` container, unless it
                          has its own in `containers`.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      dockerdContainerResources:
                        description: Requests and limits for the `docker` container,
                          unless it has its own in `containers`.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      dockerdWithinRunnerContainer:
                        description: The runner container is privileged and runs Docker
                          itself. The image has to be made for that.
                        nullable: true
                        type: boolean
                      enableServiceLinks:
                        description: As in a pod's spec.
                        nullable: true
                        type: boolean
                      enterprise:
                        description: The enterprise to serve. Set exactly one of `enterprise`,
                          `organization` and `repository`.
                        nullable: true
                        pattern: ^[^/]+$
                        type: string
                      env:
                        description: Variables for the `runner` container, unless
                          it has its own in `containers`.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      envFrom:
                        description: Sources of variables for the `runner` container,
                          unless it has its own in `containers`.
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
                        description: A credential to use in place of the controller's.
                        nullable: true
                        properties:
                          secretRef:
                            description: The Secret that holds the credential.
                            nullable: true
                            properties:
                              name:
                                default: ""
                                description: The name of a Secret in this namespace,
                                  or of one that is shared from Paddock's.
                                type: string
                            type: object
                        type: object
                      group:
                        description: The runner group. A repository has none.
                        type: string
                      hostAliases:
                        description: As in a pod's spec.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      image:
                        description: The runner's image. It wins over the image of
                          the `runner` container.
                        type: string
                      imagePullPolicy:
                        description: For the `runner` container, unless it has its
                          own in `containers`. Defaults to `Always`.
                        type: string
                      imagePullSecrets:
                        description: As in a pod's spec. Defaults to the controller's
                          setting.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      initContainers:
                        description: As in a pod's spec.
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
                        description: As in a pod's spec.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      organization:
                        description: The organization to serve.
                        nullable: true
                        pattern: ^[^/]+$
                        type: string
                      priorityClassName:
                        description: As in a pod's spec.
                        type: string
                      repository:
                        description: The repository to serve, as `owner/name`.
                        nullable: true
                        pattern: ^[^/]+/[^/]+$
                        type: string
                      resources:
                        description: Requests and limits for the `runner` container,
                          unless it has its own in `containers`.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      runtimeClassName:
                        description: As in a pod's spec.
                        nullable: true
                        type: string
                      securityContext:
                        description: As in a pod's spec.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      serviceAccountName:
                        description: As in a pod's spec. In `kubernetes` mode, the
                          account needs permission to create pods.
                        type: string
                      sidecarContainers:
                        description: Ordinary containers, added last.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      terminationGracePeriodSeconds:
                        description: As in a pod's spec.
                        format: int64
                        nullable: true
                        type: integer
                      tolerations:
                        description: As in a pod's spec.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      topologySpreadConstraints:
                        description: As in a pod's spec.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      volumeMounts:
                        description: Mounts to add to the pod's first container, which
                          is normally `runner`.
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
                        description: 'The `medium` of the `runner` volume, which is
                          an emptyDir: `Memory`, or empty for the node''s disk.'
                        nullable: true
                        type: string
                      volumes:
                        description: As in a pod's spec.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      workDir:
                        description: The folder in which jobs run. Defaults to `/runner/_work`.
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
                            description: The claim's size, as in a PersistentVolumeClaim's
                              spec.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          storageClassName:
                            default: ""
                            description: The claim's storage class.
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
                    description: When `strikes` last rose. The pause before the next
                      runner counts from then.
                    format: date-time
                    type: string
                  failedSequence:
                    default: 0
                    description: The sequence number of the newest runner that failed.
                    format: int64
                    type: integer
                  message:
                    default: ""
                    description: The explanation of `reason`.
                    type: string
                  probeSequence:
                    default: 0
                    description: The sequence number of the first runner that was
                      made after the failure.
                    format: int64
                    type: integer
                  reason:
                    default: ""
                    description: The failure's reason, in one word.
                    type: string
                  revision:
                    default: ""
                    description: The hash of the template that failed. A changed template
                      starts without a back-off.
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
                description: The Ready condition. Reconciling, Stalled and Warning
                  appear only while true.
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause and the fix, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: '`Ready`, `Reconciling`, `Stalled` or `Warning`.'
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
                    description: |-
                      The host that accepted it, if the pool's own Secret chose that host and `githubHosts` does not list
                      it.
                    type: string
                  acceptedFor:
                    description: The repository, organization or enterprise for which
                      GitHub has accepted a classic pool's credential.
                    type: string
                  identity:
                    description: |-
                      For an App, its ID, its installation's ID and the start of its key's fingerprint. For a token, the
                      start of its SHA-256.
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
                description: The number of runners that the pool should have.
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
                    description: The most runners at once. Absent if there is no limit.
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
                    description: When Paddock saw the failure.
                    format: date-time
                    type: string
                  exitCode:
                    description: The exit code of the container that ended the runner,
                      if there is one.
                    format: int32
                    nullable: true
                    type: integer
                  message:
                    default: ""
                    description: What killed the runner during a job, or why it failed
                      without any output. Otherwise empty.
                    type: string
                  output:
                    description: The end of its log, without anything that looks like
                      a credential.
                    type: string
                  reason:
                    description: The failure's reason, in one word.
                    type: string
                  runner:
                    description: The runner's name.
                    type: string
                required:
                - at
                - output
                - reason
                - runner
                type: object
              observedGeneration:
                description: The `metadata.generation` that this status describes.
                format: int64
                nullable: true
                type: integer
              provenTemplate:
                description: The latest template with which a runner came online.
                  A pool's first template counts as proven.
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
                        description: When `strikes` last rose. The pause before the
                          next runner counts from then.
                        format: date-time
                        type: string
                      failedSequence:
                        default: 0
                        description: The sequence number of the newest runner that
                          failed.
                        format: int64
                        type: integer
                      message:
                        default: ""
                        description: The explanation of `reason`.
                        type: string
                      probeSequence:
                        default: 0
                        description: The sequence number of the first runner that
                          was made after the failure.
                        format: int64
                        type: integer
                      reason:
                        default: ""
                        description: The failure's reason, in one word.
                        type: string
                      revision:
                        default: ""
                        description: The hash of the template that failed. A changed
                          template starts without a back-off.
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
                    description: The hash of the template that the pool had when this
                      version was seen.
                    type: string
                  staleNodes:
                    description: Nodes whose copy of the image's tag has an older
                      runner than another node's; at most ten.
                    items:
                      type: string
                    type: array
                  version:
                    description: The version in a runner's log, or else in the image's
                      tag.
                    type: string
                type: object
              runnersByStage:
                description: A pool's runners by stage. Each is in exactly one count,
                  and a count of 0 is left out.
                nullable: true
                properties:
                  busy:
                    description: Runners that run a job.
                    format: int64
                    type: integer
                  failed:
                    description: Runners that failed before they had a job, and are
                      about to be replaced.
                    format: int64
                    type: integer
                  idle:
                    description: Runners that wait for a job.
                    format: int64
                    type: integer
                  leaving:
                    description: Runners that will take no job, and are being removed.
                    format: int64
                    type: integer
                  refused:
                    description: Runners that GitHub or the API server refuses to
                      create.
                    format: int64
                    type: integer
                  starting:
                    description: Runners that cannot take a job yet, or that GitHub
                      shows as offline.
                    format: int64
                    type: integer
                  stranded:
                    description: Runners that are slow to remove, and no longer count
                      against the pool's maximum.
                    format: int64
                    type: integer
                  unschedulable:
                    description: Runners whose pods have found no node for a while.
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
                description: How many of `replicas` were made from the present template.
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
                description: As in a pod's spec.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              automountServiceAccountToken:
                description: As in a pod's spec.
                nullable: true
                type: boolean
              containerMode:
                description: '`kubernetes` runs a job''s containers as pods.'
                type: string
              containers:
                description: The pod's containers. The controller fills in what those
                  named `runner` and `docker` lack.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              dnsConfig:
                description: As in a pod's spec.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              dnsPolicy:
                description: As in a pod's spec.
                type: string
              dockerEnabled:
                description: Whether to add a Docker sidecar. Defaults to true.
                nullable: true
                type: boolean
              dockerEnv:
                description: Variables for the `docker` container, unless it has its
                  own in `containers`.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              dockerMTU:
                description: The MTU of Docker's default network, in bytes.
                format: int64
                nullable: true
                type: integer
              dockerRegistryMirror:
                description: The URL of a registry mirror for Docker. An empty string
                  switches the controller's default off.
                nullable: true
                type: string
              dockerVarRunVolumeSizeLimit:
                description: The size of the volume that holds Docker's socket. Defaults
                  to 1M.
                nullable: true
                x-kubernetes-int-or-string: true
              dockerVolumeMounts:
                description: Mounts for the `docker` container, unless it has its
                  own in `containers`.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              dockerdContainerResources:
                description: Requests and limits for the `docker` container, unless
                  it has its own in `containers`.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              dockerdWithinRunnerContainer:
                description: The runner container is privileged and runs Docker itself.
                  The image has to be made for that.
                nullable: true
                type: boolean
              enableServiceLinks:
                description: As in a pod's spec.
                nullable: true
                type: boolean
              enterprise:
                description: The enterprise to serve. Set exactly one of `enterprise`,
                  `organization` and `repository`.
                nullable: true
                pattern: ^[^/]+$
                type: string
              env:
                description: Variables for the `runner` container, unless it has its
                  own in `containers`.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              envFrom:
                description: Sources of variables for the `runner` container, unless
                  it has its own in `containers`.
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
                description: A credential to use in place of the controller's.
                nullable: true
                properties:
                  secretRef:
                    description: The Secret that holds the credential.
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The name of a Secret in this namespace, or of
                          one that is shared from Paddock's.
                        type: string
                    type: object
                type: object
              group:
                description: The runner group. A repository has none.
                type: string
              hostAliases:
                description: As in a pod's spec.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              image:
                description: The runner's image. It wins over the image of the `runner`
                  container.
                type: string
              imagePullPolicy:
                description: For the `runner` container, unless it has its own in
                  `containers`. Defaults to `Always`.
                type: string
              imagePullSecrets:
                description: As in a pod's spec. Defaults to the controller's setting.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              initContainers:
                description: As in a pod's spec.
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
                description: As in a pod's spec.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              organization:
                description: The organization to serve.
                nullable: true
                pattern: ^[^/]+$
                type: string
              priorityClassName:
                description: As in a pod's spec.
                type: string
              repository:
                description: The repository to serve, as `owner/name`.
                nullable: true
                pattern: ^[^/]+/[^/]+$
                type: string
              resources:
                description: Requests and limits for the `runner` container, unless
                  it has its own in `containers`.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              runtimeClassName:
                description: As in a pod's spec.
                nullable: true
                type: string
              securityContext:
                description: As in a pod's spec.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              serviceAccountName:
                description: As in a pod's spec. In `kubernetes` mode, the account
                  needs permission to create pods.
                type: string
              sidecarContainers:
                description: Ordinary containers, added last.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              terminationGracePeriodSeconds:
                description: As in a pod's spec.
                format: int64
                nullable: true
                type: integer
              tolerations:
                description: As in a pod's spec.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              topologySpreadConstraints:
                description: As in a pod's spec.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              volumeMounts:
                description: Mounts to add to the pod's first container, which is
                  normally `runner`.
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
                description: 'The `medium` of the `runner` volume, which is an emptyDir:
                  `Memory`, or empty for the node''s disk.'
                nullable: true
                type: string
              volumes:
                description: As in a pod's spec.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              workDir:
                description: The folder in which jobs run. Defaults to `/runner/_work`.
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
                    description: The claim's size, as in a PersistentVolumeClaim's
                      spec.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  storageClassName:
                    default: ""
                    description: The claim's storage class.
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
                description: Whether the runner has a job, as GitHub or the hook last
                  reported. Stays true on an ephemeral runner.
                type: boolean
              conditions:
                description: The Ready condition. Reconciling, Stalled and Warning
                  appear only while true.
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause and the fix, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: '`Ready`, `Reconciling`, `Stalled` or `Warning`.'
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
                description: The exit code of the container that ended the runner,
                  if there is one.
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
                    description: When hookd received the report.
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
                description: |-
                  For a Runner outside any pool, the settings with which its pod was made. Later changes to the spec do
                  not affect its registration.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              message:
                description: The explanation of `reason`, or else the status hook's
                  last message.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes.
                format: int64
                nullable: true
                type: integer
              phase:
                description: |-
                  `Pending`, `Running`, `Succeeded` or `Failed`. With the status hook, a runner that is up is
                  `Registering`, `Idle`, or `Running` a job.
                type: string
              podUID:
                description: The UID of the runner's pod. Once it is set, the runner
                  gets no second pod.
                type: string
              ready:
                description: The pod's Ready condition, not GitHub's view.
                type: boolean
              reason:
                description: Why the runner is not ready or has ended, in one word.
                type: string
              registration:
                description: Never written. ARC keeps the registration token here,
                  in clear text.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              runnerId:
                description: The runner's ID at GitHub. Set once GitHub has listed
                  the runner.
                format: int64
                nullable: true
                type: integer
              workflow:
                description: The job that the hook last reported.
                nullable: true
                properties:
                  action:
                    description: The value of `GITHUB_ACTION` when the hook ran.
                    type: string
                  job:
                    description: The job's key in the workflow file, from `GITHUB_JOB`.
                    type: string
                  name:
                    description: The workflow's name, from `GITHUB_WORKFLOW`.
                    type: string
                  repository:
                    description: The repository as `owner/name`, from `GITHUB_REPOSITORY`.
                    type: string
                  repositoryOwner:
                    description: The repository's owner, from `GITHUB_REPOSITORY_OWNER`.
                    type: string
                  runID:
                    description: The run's ID, from `GITHUB_RUN_ID`.
                    type: string
                  runNumber:
                    description: The run's number within its workflow, from `GITHUB_RUN_NUMBER`.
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
                description: The MTU of Docker's default network, in bytes.
                format: int64
                nullable: true
                type: integer
              dockerRegistryMirror:
                description: The URL of a registry mirror for Docker. An empty string
                  switches the controller's default off.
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
                description: The enterprise to serve. Set exactly one of `enterprise`,
                  `organization` and `repository`.
                nullable: true
                pattern: ^[^/]+$
                type: string
              ephemeral:
                description: Whether a runner takes one job only. Defaults to true.
                nullable: true
                type: boolean
              githubAPICredentialsFrom:
                description: A credential to use in place of the controller's.
                nullable: true
                properties:
                  secretRef:
                    description: The Secret that holds the credential.
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The name of a Secret in this namespace, or of
                          one that is shared from Paddock's.
                        type: string
                    type: object
                type: object
              group:
                description: The runner group. A repository has none.
                type: string
              image:
                description: The runner's image. It wins over the image of the `runner`
                  container.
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
                description: The organization to serve.
                nullable: true
                pattern: ^[^/]+$
                type: string
              persistentVolumeClaimRetentionPolicy:
                description: Whether to `Retain` or `Delete` the claims from `volumeClaimTemplates`.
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
                description: The repository to serve, as `owner/name`.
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
                  runner's claims pass to its successor.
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
                description: 'The `medium` of the `runner` volume, which is an emptyDir:
                  `Memory`, or empty for the node''s disk.'
                nullable: true
                type: string
              workDir:
                description: The folder in which jobs run. Defaults to `/runner/_work`.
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
                    description: The claim's size, as in a PersistentVolumeClaim's
                      spec.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  storageClassName:
                    default: ""
                    description: The claim's storage class.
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
                    description: When `strikes` last rose. The pause before the next
                      runner counts from then.
                    format: date-time
                    type: string
                  failedSequence:
                    default: 0
                    description: The sequence number of the newest runner that failed.
                    format: int64
                    type: integer
                  message:
                    default: ""
                    description: The explanation of `reason`.
                    type: string
                  probeSequence:
                    default: 0
                    description: The sequence number of the first runner that was
                      made after the failure.
                    format: int64
                    type: integer
                  reason:
                    default: ""
                    description: The failure's reason, in one word.
                    type: string
                  revision:
                    default: ""
                    description: The hash of the template that failed. A changed template
                      starts without a back-off.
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
                description: The Ready condition. Reconciling, Stalled and Warning
                  appear only while true.
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause and the fix, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: '`Ready`, `Reconciling`, `Stalled` or `Warning`.'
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
                    description: |-
                      The host that accepted it, if the pool's own Secret chose that host and `githubHosts` does not list
                      it.
                    type: string
                  acceptedFor:
                    description: The repository, organization or enterprise for which
                      GitHub has accepted a classic pool's credential.
                    type: string
                  identity:
                    description: |-
                      For an App, its ID, its installation's ID and the start of its key's fingerprint. For a token, the
                      start of its SHA-256.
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
                description: The number of runners that the pool should have.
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
                    description: The most runners at once. Absent if there is no limit.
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
                    description: When Paddock saw the failure.
                    format: date-time
                    type: string
                  exitCode:
                    description: The exit code of the container that ended the runner,
                      if there is one.
                    format: int32
                    nullable: true
                    type: integer
                  message:
                    default: ""
                    description: What killed the runner during a job, or why it failed
                      without any output. Otherwise empty.
                    type: string
                  output:
                    description: The end of its log, without anything that looks like
                      a credential.
                    type: string
                  reason:
                    description: The failure's reason, in one word.
                    type: string
                  runner:
                    description: The runner's name.
                    type: string
                required:
                - at
                - output
                - reason
                - runner
                type: object
              observedGeneration:
                description: The `metadata.generation` that this status describes.
                format: int64
                nullable: true
                type: integer
              provenTemplate:
                description: The latest template with which a runner came online.
                  A pool's first template counts as proven.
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
                        description: When `strikes` last rose. The pause before the
                          next runner counts from then.
                        format: date-time
                        type: string
                      failedSequence:
                        default: 0
                        description: The sequence number of the newest runner that
                          failed.
                        format: int64
                        type: integer
                      message:
                        default: ""
                        description: The explanation of `reason`.
                        type: string
                      probeSequence:
                        default: 0
                        description: The sequence number of the first runner that
                          was made after the failure.
                        format: int64
                        type: integer
                      reason:
                        default: ""
                        description: The failure's reason, in one word.
                        type: string
                      revision:
                        default: ""
                        description: The hash of the template that failed. A changed
                          template starts without a back-off.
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
                    description: The hash of the template that the pool had when this
                      version was seen.
                    type: string
                  staleNodes:
                    description: Nodes whose copy of the image's tag has an older
                      runner than another node's; at most ten.
                    items:
                      type: string
                    type: array
                  version:
                    description: The version in a runner's log, or else in the image's
                      tag.
                    type: string
                type: object
              runnersByStage:
                description: A pool's runners by stage. Each is in exactly one count,
                  and a count of 0 is left out.
                nullable: true
                properties:
                  busy:
                    description: Runners that run a job.
                    format: int64
                    type: integer
                  failed:
                    description: Runners that failed before they had a job, and are
                      about to be replaced.
                    format: int64
                    type: integer
                  idle:
                    description: Runners that wait for a job.
                    format: int64
                    type: integer
                  leaving:
                    description: Runners that will take no job, and are being removed.
                    format: int64
                    type: integer
                  refused:
                    description: Runners that GitHub or the API server refuses to
                      create.
                    format: int64
                    type: integer
                  starting:
                    description: Runners that cannot take a job yet, or that GitHub
                      shows as offline.
                    format: int64
                    type: integer
                  stranded:
                    description: Runners that are slow to remove, and no longer count
                      against the pool's maximum.
                    format: int64
                    type: integer
                  unschedulable:
                    description: Runners whose pods have found no node for a while.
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
                description: How many of `replicas` were made from the present template.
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
