# Generated from crates/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
          status:
            description: The runner's pod, registration and job.
            nullable: true
            properties:
              busy:
                description: >-
                  Whether the runner has a job, by the latest word from GitHub or the hook. Stays
                  true on an ephemeral runner.
                type: boolean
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
                description: The status hook's last report. A job's own code can forge it.
                nullable: true
                properties:
                  hadJob:
                    description: Whether any report so far was `Running`.
                    type: boolean
                  phase:
                    default: ""
                    description: "`Registering`, `Idle` or `Running`."
                    type: string
                  reportedAt:
                    format: date-time
                    type: string
                required:
                - reportedAt
                type: object
              lastRegistrationCheckTime:
                description: >-
                  When GitHub first listed the runner. Unlike `runnerId`, this survives under
                  ARC's CRD.
                format: date-time
                nullable: true
                type: string
              launchedWith:
                description: >-
                  A lone Runner's settings when its pod was made. It stays registered by those,
                  whatever the spec says later.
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
                description: Never written. ARC keeps the registration token here, in clear text.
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
