# Generated from crates/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
                description: Extra runners, each entry until it expires. Paddock never writes these.
                items:
                  properties:
                    effectiveTime:
                      description: "Has no effect: a reservation counts from when it is written."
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
                description: Replaces the controller's credentials. The target's are not inherited.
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
                description: >-
                  One metric, or `PercentageRunnersBusy` and then the queue metric as its
                  fallback.
                items:
                  properties:
                    repositoryNames:
                      description: The repositories whose jobs an organization's pool counts, without their owner.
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
                      description: The pool shrinks when less than this share of it is busy. Defaults to 0.3.
                      type: string
                    scaleUpAdjustment:
                      description: Runners to add, instead of a factor.
                      format: int64
                      type: integer
                    scaleUpFactor:
                      description: Defaults to 1.3.
                      type: string
                    scaleUpThreshold:
                      description: The pool grows when at least this share of it is busy. Defaults to 0.8.
                      type: string
                    type:
                      description: "`PercentageRunnersBusy` or `TotalNumberOfQueuedAndInProgressWorkflowRuns`."
                      type: string
                  type: object
                type: array
              minReplicas:
                description: Required. With webhooks, these are spare runners on top of the jobs.
                format: int64
                nullable: true
                type: integer
              scaleDownDelaySecondsAfterScaleOut:
                description: >-
                  How long after growing the pool does not shrink. Defaults to the controller's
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
                    enum:
                    - RunnerDeployment
                    - RunnerSet
                    type: string
                  name:
                    default: ""
                    type: string
                type: object
              scaleUpTriggers:
                description: An entry with `githubEvent.workflowJob` turns on scaling by webhook.
                items:
                  properties:
                    amount:
                      description: "Has no effect: a job counts as one runner."
                      format: int64
                      nullable: true
                      type: integer
                    duration:
                      description: >-
                        How long a job may go without news before GitHub is asked about it. Defaults to
                        10m.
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
                      minimum: 0.0
                      nullable: true
                      type: integer
                    recurrenceRule:
                      description: Repeats in UTC. A date that a month or a year lacks is skipped.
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
            description: >-
              The webhook server writes `jobs`. The controller corrects them, and writes the
              rest.
            nullable: true
            properties:
              cacheEntries:
                description: Never written.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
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
              desiredReplicas:
                format: int64
                nullable: true
                type: integer
              forecast:
                description: What a RunnerPolicy's `warm` has learnt of the jobs, as JSON.
                nullable: true
                type: string
              jobs:
                description: "The jobs that webhooks have announced, by ID: `repository`, `run`, `seenAt`, `runner` and `endedAt`."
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
                description: The pool's jobs that were queued when the queue metric was last read.
                format: int64
                nullable: true
                type: integer
              scheduledOverridesSummary:
                description: The next change of the minimum.
                nullable: true
                type: string
              warm:
                description: The spare runners that a RunnerPolicy's `warm` asks for now.
                nullable: true
                properties:
                  forLaterStages:
                    default: 0
                    description: For the jobs that will follow those under way.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  forNewRuns:
                    default: 0
                    description: For runs that have yet to begin. It includes the pool's own minimum.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  placeholders:
                    default: 0
                    description: >-
                      How many of those for new runs are placeholder pods, which hold a node and its
                      images.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  startSeconds:
                    description: >-
                      How long a new runner took when the numbers last changed. Absent until a job
                      has waited for one.
                    format: uint32
                    minimum: 0.0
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
