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
                    type: object
                  labels:
                    additionalProperties:
                      type: string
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
                    nullable: true
                    properties:
                      configMapKeyRef:
                        description: The key of a ConfigMap that holds PEM certificates.
                        nullable: true
                        properties:
                          key:
                            default: ""
                            type: string
                          name:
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
                        type: string
                      secretKey:
                        description: Has no effect. ARC's chart renders it.
                        nullable: true
                        type: string
                      tenantId:
                        default: ""
                        type: string
                      url:
                        default: ""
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
                description: When the runner was seen to end without a known job.
                format: date-time
                nullable: true
                type: string
              exitCode:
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
                type: string
              jobId:
                description: Set once GitHub says that the runner has a job.
                type: string
              jobRepositoryName:
                description: "`owner/repository`."
                type: string
              jobRequestId:
                format: int64
                type: integer
              jobWorkflowRef:
                type: string
              message:
                type: string
              observedGeneration:
                format: int64
                nullable: true
                type: integer
              phase:
                nullable: true
                type: string
              podUID:
                description: >-
                  The runner's pod. A runner never gets a second one, since the first may have
                  spent its JIT config.
                type: string
              ready:
                description: The pod's Ready condition, not GitHub's view.
                type: boolean
              reason:
                type: string
              runnerId:
                format: int64
                nullable: true
                type: integer
              runnerName:
                type: string
              workflowRunId:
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
