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
                description: As in a pod's spec.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              automountServiceAccountToken:
                description: As in a pod's spec.
                nullable: true
                type: boolean
              containerMode:
                description: "`kubernetes` runs a job's containers as pods."
                type: string
              containers:
                description: >-
                  The pod's containers. The controller fills in what those named `runner` and
                  `docker` lack.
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
                description: Variables for the `docker` container, unless it has its own in `containers`.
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
                description: >-
                  The URL of a registry mirror for Docker. An empty string switches the
                  controller's default off.
                nullable: true
                type: string
              dockerVarRunVolumeSizeLimit:
                description: The size of the volume that holds Docker's socket. Defaults to 1M.
                nullable: true
                x-kubernetes-int-or-string: true
              dockerVolumeMounts:
                description: Mounts for the `docker` container, unless it has its own in `containers`.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              dockerdContainerResources:
                description: >-
                  Requests and limits for the `docker` container, unless it has its own in
                  `containers`.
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
                description: As in a pod's spec.
                nullable: true
                type: boolean
              enterprise:
                description: >-
                  The enterprise to serve. Set exactly one of `enterprise`, `organization` and
                  `repository`.
                nullable: true
                pattern: ^[^/]+$
                type: string
              env:
                description: Variables for the `runner` container, unless it has its own in `containers`.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              envFrom:
                description: >-
                  Sources of variables for the `runner` container, unless it has its own in
                  `containers`.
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
                description: A credential to use in place of the controller's.
                nullable: true
                properties:
                  secretRef:
                    description: The Secret that holds the credential.
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The name of a Secret in this namespace, or of one that is shared from Paddock's.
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
                description: The runner's image. It wins over the image of the `runner` container.
                type: string
              imagePullPolicy:
                description: >-
                  For the `runner` container, unless it has its own in `containers`. Defaults to
                  `Always`.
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
                description: "Labels beside those that a runner adds itself: `self-hosted`, its OS and its architecture."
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
                description: >-
                  Requests and limits for the `runner` container, unless it has its own in
                  `containers`.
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
                description: >-
                  As in a pod's spec. In `kubernetes` mode, the account needs permission to
                  create pods.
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
                description: Mounts to add to the pod's first container, which is normally `runner`.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              volumeSizeLimit:
                description: The size of the `runner` volume. Zero leaves the volume out.
                nullable: true
                x-kubernetes-int-or-string: true
              volumeStorageMedium:
                description: "The `medium` of the `runner` volume, which is an emptyDir: `Memory`, or empty for the node's disk."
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
                    description: The claim's size, as in a PersistentVolumeClaim's spec.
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
              rule: "[has(self.enterprise), has(self.organization), has(self.repository)].exists_one(given, given)"
            - message: containerMode kubernetes needs a workVolumeClaimTemplate
              rule: "!has(self.containerMode) || self.containerMode != 'kubernetes' || has(self.workVolumeClaimTemplate)"
          status:
            description: The runner's pod, registration and job.
            nullable: true
            properties:
              busy:
                description: >-
                  Whether the runner has a job, as GitHub or the hook last reported. Stays true
                  on an ephemeral runner.
                type: boolean
              conditions:
                description: The Ready condition. Reconciling, Stalled and Warning appear only while true.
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
                      description: "`Ready`, `Reconciling`, `Stalled` or `Warning`."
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
                description: The exit code of the container that ended the runner, if there is one.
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
                    description: When hookd received the report.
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
                description: |-
                  For a Runner outside any pool, the settings with which its pod was made. Later changes to the spec do
                  not affect its registration.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              message:
                description: The explanation of `reason`, or else the status hook's last message.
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
                description: The UID of the runner's pod. Once it is set, the runner gets no second pod.
                type: string
              ready:
                description: The pod's Ready condition, not GitHub's view.
                type: boolean
              reason:
                description: Why the runner is not ready or has ended, in one word.
                type: string
              registration:
                description: Never written. ARC keeps the registration token here, in clear text.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              runnerId:
                description: The runner's ID at GitHub. Set once GitHub has listed the runner.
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
