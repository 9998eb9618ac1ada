# Generated from crates/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ephemeralrunnersets.actions.github.com
spec:
  group: actions.github.com
  names:
    kind: EphemeralRunnerSet
    plural: ephemeralrunnersets
    singular: ephemeralrunnerset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: DesiredReplicas
      type: integer
    - jsonPath: .status.currentReplicas
      name: CurrentReplicas
      type: integer
    - jsonPath: .status.pendingEphemeralRunners
      name: Pending Runners
      type: integer
    - jsonPath: .status.runningEphemeralRunners
      name: Running Runners
      type: integer
    - jsonPath: .status.finishedEphemeralRunners
      name: Finished Runners
      type: integer
    - jsonPath: .status.deletingEphemeralRunners
      name: Deleting Runners
      type: integer
    - jsonPath: .status.phase
      name: Phase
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
        description: The runners of one scale set. Made by Paddock.
        properties:
          spec:
            description: A number of identical runners.
            properties:
              actionableRevision:
                description: Has no effect. ARC 0.15 writes it.
                format: int64
                nullable: true
                type: integer
              ephemeralRunnerMetadata:
                description: Metadata for new runners.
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
              ephemeralRunnerSpec:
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
              patchID:
                default: 0
                description: Counts the listener's patches. Paddock does not read it.
                format: int64
                type: integer
              replicas:
                description: The runners wanted, busy ones included. The listener writes it.
                format: int64
                type: integer
            type: object
          status:
            description: Runners by phase. Each is in exactly one count.
            nullable: true
            properties:
              appliedActionableRevision:
                description: Has no effect. ARC 0.15 writes it.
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
              currentReplicas:
                description: Runners that are pending, running or failed.
                format: int64
                nullable: true
                type: integer
              deletingEphemeralRunners:
                format: int64
                nullable: true
                type: integer
              failedEphemeralRunners:
                format: int64
                nullable: true
                type: integer
              finishedEphemeralRunners:
                format: int64
                nullable: true
                type: integer
              finishedRunnerCleanupPatchID:
                description: Has no effect. ARC 0.15 writes it.
                format: int64
                nullable: true
                type: integer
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
              pendingEphemeralRunners:
                format: int64
                nullable: true
                type: integer
              phase:
                description: "`Running`, or `Outdated` while GitHub refuses the runner's version."
                type: string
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
                description: How many runners this set has made. The next one's name follows from it.
                format: int64
                type: integer
              runningEphemeralRunners:
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: EphemeralRunnerSet
        type: object
    served: true
    storage: true
    subresources:
      status: {}
