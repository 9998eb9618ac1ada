# Generated from crates/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ephemeralrunners.actions.github.com
spec:
  group: actions.github.com
  names:
    kind: EphemeralRunner
    plural: ephemeralrunners
    singular: ephemeralrunner
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.githubConfigUrl
      name: GitHub Config URL
      type: string
    - jsonPath: .status.runnerId
      name: RunnerId
      type: number
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.jobRepositoryName
      name: JobRepository
      type: string
    - jsonPath: .status.jobWorkflowRef
      name: JobWorkflowRef
      type: string
    - jsonPath: .status.workflowRunId
      name: WorkflowRunId
      type: number
    - jsonPath: .status.jobDisplayName
      name: JobDisplayName
      type: string
    - jsonPath: .status.jobId
      name: JobId
      type: string
    - jsonPath: .status.message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One runner, for one job. Made by Paddock.
        properties:
          spec:
            description: One registration at GitHub and one pod, for one job.
            properties:
              ephemeralRunnerConfigSecretMetadata:
                description: Metadata for the runner's Secret.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to add.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Kubernetes labels to add.
                    type: object
                type: object
              githubConfigSecret:
                description: >-
                  The Secret in the scale set's namespace, or with `vaultConfig` the vault
                  secret, that holds the credential.
                type: string
              githubConfigUrl:
                description: The URL of the repository, organization or enterprise that the runners serve.
                type: string
              githubServerTLS:
                description: A certificate authority to trust beside the system's.
                nullable: true
                properties:
                  certificateFrom:
                    description: Where the authority's certificate is stored.
                    nullable: true
                    properties:
                      configMapKeyRef:
                        description: The key of a ConfigMap that holds PEM certificates.
                        nullable: true
                        properties:
                          key:
                            default: ""
                            description: The key that holds the certificates.
                            type: string
                          name:
                            description: The ConfigMap's name, in the scale set's namespace.
                            type: string
                          optional:
                            description: Has no effect.
                            nullable: true
                            type: boolean
                        type: object
                    type: object
                type: object
              metadata:
                description: The pod's metadata.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              proxy:
                description: The proxy for Paddock's calls to GitHub and for the runner container.
                nullable: true
                properties:
                  http:
                    description: The proxy for `http` URLs.
                    nullable: true
                    properties:
                      credentialSecretRef:
                        description: A Secret with the keys `username` and `password`.
                        type: string
                      url:
                        description: The proxy's URL, such as `http://proxy.example.com:3128`.
                        type: string
                    type: object
                  https:
                    description: The proxy for `https` URLs.
                    nullable: true
                    properties:
                      credentialSecretRef:
                        description: A Secret with the keys `username` and `password`.
                        type: string
                      url:
                        description: The proxy's URL, such as `http://proxy.example.com:3128`.
                        type: string
                    type: object
                  noProxy:
                    description: Hosts, domains, addresses and networks to reach directly.
                    items:
                      type: string
                    type: array
                type: object
              proxySecretRef:
                description: The Secret that holds the runner container's proxy variables.
                type: string
              runnerScaleSetId:
                default: 0
                description: The scale set's ID at GitHub.
                format: int64
                type: integer
              spec:
                description: The pod's spec.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              vaultConfig:
                description: Reads the credential from a vault instead of a Secret.
                nullable: true
                properties:
                  azureKeyVault:
                    description: The Azure Key Vault, and the login for it.
                    nullable: true
                    properties:
                      certificatePath:
                        default: ""
                        description: >-
                          The client certificate and its key, as a path inside the controller's and the
                          listener's pods.
                        type: string
                      clientId:
                        default: ""
                        description: The client ID of the app registration that Paddock logs in as.
                        type: string
                      secretKey:
                        description: Has no effect. ARC's chart renders it.
                        nullable: true
                        type: string
                      tenantId:
                        default: ""
                        description: The ID of the vault's Azure tenant.
                        type: string
                      url:
                        default: ""
                        description: The vault's URL, such as `https://NAME.vault.azure.net`.
                        type: string
                    type: object
                  proxy:
                    description: The proxy for calls to the vault.
                    nullable: true
                    properties:
                      http:
                        description: The proxy for `http` URLs.
                        nullable: true
                        properties:
                          credentialSecretRef:
                            description: A Secret with the keys `username` and `password`.
                            type: string
                          url:
                            description: The proxy's URL, such as `http://proxy.example.com:3128`.
                            type: string
                        type: object
                      https:
                        description: The proxy for `https` URLs.
                        nullable: true
                        properties:
                          credentialSecretRef:
                            description: A Secret with the keys `username` and `password`.
                            type: string
                          url:
                            description: The proxy's URL, such as `http://proxy.example.com:3128`.
                            type: string
                        type: object
                      noProxy:
                        description: Hosts, domains, addresses and networks to reach directly.
                        items:
                          type: string
                        type: array
                    type: object
                  type:
                    description: "`azure_key_vault`, or empty for Kubernetes Secrets."
                    type: string
                type: object
            type: object
          status:
            description: The runner's pod, registration and job.
            nullable: true
            properties:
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
                description: When the runner was seen to end without a known job.
                format: date-time
                nullable: true
                type: string
              exitCode:
                description: The exit code of the container that ended the runner, if there is one.
                format: int32
                nullable: true
                type: integer
              failures:
                description: Has no effect. ARC records failed pods here.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              hook:
                description: What the pod's job hooks have reported. The job's own code can forge it.
                nullable: true
                properties:
                  jobCompletedAt:
                    description: >-
                      When the job-completed hook called. The runner still has to report the job's
                      result.
                    format: date-time
                    nullable: true
                    type: string
                  jobStartedAt:
                    description: When the job-started hook called.
                    format: date-time
                    nullable: true
                    type: string
                type: object
              jobDisplayName:
                description: The job's name.
                type: string
              jobId:
                description: The job's ID. Set once GitHub says that the runner has a job.
                type: string
              jobRepositoryName:
                description: The job's repository, as `owner/name`.
                type: string
              jobRequestId:
                description: The ID of GitHub's request for a runner for the job.
                format: int64
                type: integer
              jobWorkflowRef:
                description: The path and Git ref of the job's workflow file.
                type: string
              message:
                description: The explanation of `reason`.
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes.
                format: int64
                nullable: true
                type: integer
              phase:
                description: |-
                  `Pending`, `Running` (with or without a job), `Succeeded` (ended after a job), `Failed` (ended without
                  a job) or `Outdated` (GitHub refused its version).
                nullable: true
                type: string
              podUID:
                description: |-
                  The UID of the runner's pod. Once it is set, the runner gets no second pod, since the first may have used its
                  single-use configuration.
                type: string
              ready:
                description: The pod's Ready condition, not GitHub's view.
                type: boolean
              reason:
                description: Why the runner is not ready or has ended, in one word.
                type: string
              runnerId:
                description: The runner's ID at GitHub.
                format: int64
                nullable: true
                type: integer
              runnerName:
                description: The runner's name at GitHub.
                type: string
              workflowRunId:
                description: The ID of the job's workflow run.
                format: int64
                type: integer
            type: object
        required:
        - spec
        title: EphemeralRunner
        type: object
    served: true
    storage: true
    subresources:
      status: {}
