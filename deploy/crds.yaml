# Generated from charts/paddock by `UPDATE_GENERATED=1 cargo test -p paddock-tests --test charts`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: autoscalinglisteners.actions.github.com
spec:
  group: actions.github.com
  names:
    kind: AutoscalingListener
    plural: autoscalinglisteners
    singular: autoscalinglistener
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.githubConfigUrl
      name: GitHub Configure URL
      type: string
    - jsonPath: .spec.autoscalingRunnerSetNamespace
      name: AutoscalingRunnerSet Namespace
      type: string
    - jsonPath: .spec.autoscalingRunnerSetName
      name: AutoscalingRunnerSet Name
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
        description: The listener's configuration for one scale set, and its health.
          Made by Paddock.
        properties:
          spec:
            description: The listener's configuration for one scale set. It lives
              in Paddock's namespace.
            properties:
              autoscalingRunnerSetName:
                description: The name of the AutoscalingRunnerSet that this object
                  belongs to.
                type: string
              autoscalingRunnerSetNamespace:
                description: The namespace of the AutoscalingRunnerSet that this object
                  belongs to.
                type: string
              configSecretMetadata:
                description: Metadata for the listener's Secret.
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
              ephemeralRunnerSetName:
                description: The set to scale, in the AutoscalingRunnerSet's namespace.
                type: string
              githubConfigSecret:
                description: The Secret in the scale set's namespace, or with `vaultConfig`
                  the vault secret, that holds the credential.
                type: string
              githubConfigUrl:
                description: The URL of the repository, organization or enterprise
                  that the runners serve.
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
                            description: The ConfigMap's name, in the scale set's
                              namespace.
                            type: string
                          optional:
                            description: Has no effect.
                            nullable: true
                            type: boolean
                        type: object
                    type: object
                type: object
              image:
                description: 'Has no effect: one listener serves all scale sets.'
                type: string
              imagePullSecrets:
                description: 'Has no effect: one listener serves all scale sets.'
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              listenerConfig:
                description: 'Has no effect: one listener serves all scale sets.'
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              maxRunners:
                description: The maximum that applies now. Absent means 0, not unlimited.
                format: int64
                minimum: 0
                type: integer
              metrics:
                description: The metrics to export for a scale set, by name. Replaces
                  the default selection entirely.
                nullable: true
                properties:
                  counters:
                    additionalProperties:
                      properties:
                        labels:
                          default: []
                          description: The labels to give the metric.
                          items:
                            type: string
                          type: array
                      type: object
                    description: The counters to export, by name.
                    type: object
                  gauges:
                    additionalProperties:
                      properties:
                        labels:
                          default: []
                          description: The labels to give the metric.
                          items:
                            type: string
                          type: array
                      type: object
                    description: The gauges to export, by name.
                    type: object
                  histograms:
                    additionalProperties:
                      properties:
                        buckets:
                          description: Upper bounds in seconds. Empty means the default
                            buckets.
                          items:
                            format: double
                            type: number
                          type: array
                        labels:
                          default: []
                          description: The labels to give the metric.
                          items:
                            type: string
                          type: array
                      type: object
                    description: The histograms to export, by name.
                    type: object
                type: object
              minRunners:
                description: 'The minimum that applies now: idle runners to keep on
                  top of those that jobs need.'
                format: int64
                minimum: 0
                type: integer
              proxy:
                description: The proxy for Paddock's calls to GitHub and for the runner
                  container.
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
              roleBindingMetadata:
                description: 'Has no effect: one listener serves all scale sets.'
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
              roleMetadata:
                description: 'Has no effect: one listener serves all scale sets.'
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
              runnerScaleSetId:
                description: The scale set's ID at GitHub.
                format: int64
                type: integer
              serviceAccountMetadata:
                description: 'Has no effect: one listener serves all scale sets.'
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
              template:
                description: 'Has no effect: one listener serves all scale sets.'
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
                        description: The client certificate and its key, as a path
                          inside the controller's and the listener's pods.
                        type: string
                      clientId:
                        default: ""
                        description: The client ID of the app registration that Paddock
                          logs in as.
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
                        description: Hosts, domains, addresses and networks to reach
                          directly.
                        items:
                          type: string
                        type: array
                    type: object
                  type:
                    description: '`azure_key_vault`, or empty for Kubernetes Secrets.'
                    type: string
                type: object
              warm:
                description: A RunnerPolicy's `warm`, for the listener.
                nullable: true
                properties:
                  maxIdle:
                    default: 0
                    description: The most spare runners to keep.
                    format: uint32
                    minimum: 0
                    type: integer
                  placeholders:
                    default: false
                    description: Whether placeholder pods may stand in for spare runners.
                    type: boolean
                  targetWaitSeconds:
                    default: 0
                    description: How many seconds a job should wait for a runner,
                      on average.
                    format: uint32
                    minimum: 0
                    type: integer
                type: object
            type: object
          status:
            nullable: true
            properties:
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
              forecast:
                description: What `warm` has learnt of the jobs, as JSON.
                nullable: true
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes.
                format: int64
                nullable: true
                type: integer
              sessionId:
                description: The listener's session at GitHub. It is stored so that
                  the next leader need not wait for it to expire.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: AutoscalingListener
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
  name: autoscalingrunnersets.actions.github.com
spec:
  group: actions.github.com
  names:
    kind: AutoscalingRunnerSet
    plural: autoscalingrunnersets
    singular: autoscalingrunnerset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.minRunners
      name: Minimum Runners
      type: integer
    - jsonPath: .spec.maxRunners
      name: Maximum Runners
      type: integer
    - jsonPath: .status.currentRunners
      name: Current Runners
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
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
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A pool of single-use GitHub Actions runners that follows demand.
        properties:
          spec:
            description: A pool of single-use runners that grows and shrinks with
              the jobs that GitHub assigns to it.
            properties:
              autoscalingListener:
                description: Metadata for the AutoscalingListener.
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
              ephemeralRunnerConfigSecretMetadata:
                description: Metadata for each runner's Secret.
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
              ephemeralRunnerMetadata:
                description: Metadata for each EphemeralRunner and its pod.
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
              ephemeralRunnerSetMetadata:
                description: Metadata for the EphemeralRunnerSet.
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
                description: The Secret in the scale set's namespace, or with `vaultConfig`
                  the vault secret, that holds the credential.
                type: string
              githubConfigUrl:
                description: The URL of the repository, organization or enterprise
                  that the runners serve.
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
                            description: The ConfigMap's name, in the scale set's
                              namespace.
                            type: string
                          optional:
                            description: Has no effect.
                            nullable: true
                            type: boolean
                        type: object
                    type: object
                type: object
              listenerConfig:
                description: 'Has no effect: the listener has no request limit to
                  raise.'
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              listenerConfigSecretMetadata:
                description: Metadata for the listener's Secret.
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
              listenerMetrics:
                description: The metrics to export for a scale set, by name. Replaces
                  the default selection entirely.
                nullable: true
                properties:
                  counters:
                    additionalProperties:
                      properties:
                        labels:
                          default: []
                          description: The labels to give the metric.
                          items:
                            type: string
                          type: array
                      type: object
                    description: The counters to export, by name.
                    type: object
                  gauges:
                    additionalProperties:
                      properties:
                        labels:
                          default: []
                          description: The labels to give the metric.
                          items:
                            type: string
                          type: array
                      type: object
                    description: The gauges to export, by name.
                    type: object
                  histograms:
                    additionalProperties:
                      properties:
                        buckets:
                          description: Upper bounds in seconds. Empty means the default
                            buckets.
                          items:
                            format: double
                            type: number
                          type: array
                        labels:
                          default: []
                          description: The labels to give the metric.
                          items:
                            type: string
                          type: array
                      type: object
                    description: The histograms to export, by name.
                    type: object
                type: object
              listenerRoleBindingMetadata:
                description: 'Has no effect: one listener serves all scale sets.'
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
              listenerRoleMetadata:
                description: 'Has no effect: one listener serves all scale sets.'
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
              listenerServiceAccountMetadata:
                description: 'Has no effect: one listener serves all scale sets.'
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
              listenerTemplate:
                description: 'Has no effect: one listener serves all scale sets.'
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              maxRunners:
                description: The most runners at once. Defaults to no limit; 0 takes
                  no new jobs.
                format: int64
                minimum: 0
                nullable: true
                type: integer
              minRunners:
                description: Idle runners to keep on top of those that jobs need.
                  Defaults to 0.
                format: int64
                minimum: 0
                nullable: true
                type: integer
              proxy:
                description: The proxy for Paddock's calls to GitHub and for the runner
                  container.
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
              runnerGroup:
                description: The runner group at GitHub. Defaults to the default group.
                type: string
              runnerScaleSetLabels:
                description: Further labels that `runs-on` may ask for. GitHub takes
                  them only when the scale set is created.
                items:
                  type: string
                type: array
              runnerScaleSetName:
                description: The name at GitHub, which workflows put in `runs-on`.
                  Defaults to this object's name.
                type: string
              template:
                description: The runner pod, as a pod template. It needs a container
                  named `runner`.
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
                        description: The client certificate and its key, as a path
                          inside the controller's and the listener's pods.
                        type: string
                      clientId:
                        default: ""
                        description: The client ID of the app registration that Paddock
                          logs in as.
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
                        description: Hosts, domains, addresses and networks to reach
                          directly.
                        items:
                          type: string
                        type: array
                    type: object
                  type:
                    description: '`azure_key_vault`, or empty for Kubernetes Secrets.'
                    type: string
                type: object
            type: object
            x-kubernetes-validations:
            - message: minRunners is above maxRunners; lower minRunners or raise maxRunners
              rule: '!has(self.minRunners) || !has(self.maxRunners) || self.minRunners
                <= self.maxRunners'
          status:
            description: Runners by phase. Each is in exactly one count.
            nullable: true
            properties:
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
              currentRunners:
                description: Runners that are pending, running or failed.
                format: int64
                nullable: true
                type: integer
              deletingEphemeralRunners:
                description: Runners that are being deleted.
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
              failedEphemeralRunners:
                description: Runners that failed before they had a job.
                format: int64
                nullable: true
                type: integer
              finishedEphemeralRunners:
                description: Runners that will take no more jobs, and whose deletion
                  has not begun.
                format: int64
                nullable: true
                type: integer
              formerScaleSets:
                description: Scale sets left behind by a change of `githubConfigUrl`.
                  Each is removed once its runners are gone.
                items:
                  description: What it takes to find a scale set at GitHub, whatever
                    the spec says by then.
                  properties:
                    githubConfigSecret:
                      description: The Secret in the scale set's namespace, or with
                        `vaultConfig` the vault secret, that holds the credential.
                      type: string
                    githubConfigUrl:
                      description: The URL of the repository, organization or enterprise
                        that the runners serve.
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
                                  description: The ConfigMap's name, in the scale
                                    set's namespace.
                                  type: string
                                optional:
                                  description: Has no effect.
                                  nullable: true
                                  type: boolean
                              type: object
                          type: object
                      type: object
                    id:
                      default: 0
                      description: The scale set's ID at GitHub.
                      format: int64
                      type: integer
                    proxy:
                      description: The proxy for Paddock's calls to GitHub and for
                        the runner container.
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
                          description: Hosts, domains, addresses and networks to reach
                            directly.
                          items:
                            type: string
                          type: array
                      type: object
                    vaultConfig:
                      description: Reads the credential from a vault instead of a
                        Secret.
                      nullable: true
                      properties:
                        azureKeyVault:
                          description: The Azure Key Vault, and the login for it.
                          nullable: true
                          properties:
                            certificatePath:
                              default: ""
                              description: The client certificate and its key, as
                                a path inside the controller's and the listener's
                                pods.
                              type: string
                            clientId:
                              default: ""
                              description: The client ID of the app registration that
                                Paddock logs in as.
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
                                  description: A Secret with the keys `username` and
                                    `password`.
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
                                  description: A Secret with the keys `username` and
                                    `password`.
                                  type: string
                                url:
                                  description: The proxy's URL, such as `http://proxy.example.com:3128`.
                                  type: string
                              type: object
                            noProxy:
                              description: Hosts, domains, addresses and networks
                                to reach directly.
                              items:
                                type: string
                              type: array
                          type: object
                        type:
                          description: '`azure_key_vault`, or empty for Kubernetes
                            Secrets.'
                          type: string
                      type: object
                  type: object
                type: array
              observedGeneration:
                description: The `metadata.generation` that this status describes.
                format: int64
                nullable: true
                type: integer
              pendingEphemeralRunners:
                description: Runners that cannot take a job yet.
                format: int64
                nullable: true
                type: integer
              phase:
                description: '`Pending`, `Running` or `Outdated`. The conditions say
                  more.'
                type: string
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
              runningEphemeralRunners:
                description: Runners that are idle or busy.
                format: int64
                nullable: true
                type: integer
              scaleSet:
                description: The scale set at GitHub.
                nullable: true
                properties:
                  githubConfigSecret:
                    description: The Secret in the scale set's namespace, or with
                      `vaultConfig` the vault secret, that holds the credential.
                    type: string
                  githubConfigUrl:
                    description: The URL of the repository, organization or enterprise
                      that the runners serve.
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
                                description: The ConfigMap's name, in the scale set's
                                  namespace.
                                type: string
                              optional:
                                description: Has no effect.
                                nullable: true
                                type: boolean
                            type: object
                        type: object
                    type: object
                  id:
                    default: 0
                    description: The scale set's ID at GitHub.
                    format: int64
                    type: integer
                  proxy:
                    description: The proxy for Paddock's calls to GitHub and for the
                      runner container.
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
                        description: Hosts, domains, addresses and networks to reach
                          directly.
                        items:
                          type: string
                        type: array
                    type: object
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
                            description: The client certificate and its key, as a
                              path inside the controller's and the listener's pods.
                            type: string
                          clientId:
                            default: ""
                            description: The client ID of the app registration that
                              Paddock logs in as.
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
                                description: A Secret with the keys `username` and
                                  `password`.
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
                                description: A Secret with the keys `username` and
                                  `password`.
                                type: string
                              url:
                                description: The proxy's URL, such as `http://proxy.example.com:3128`.
                                type: string
                            type: object
                          noProxy:
                            description: Hosts, domains, addresses and networks to
                              reach directly.
                            items:
                              type: string
                            type: array
                        type: object
                      type:
                        description: '`azure_key_vault`, or empty for Kubernetes Secrets.'
                        type: string
                    type: object
                type: object
            type: object
        required:
        - spec
        title: AutoscalingRunnerSet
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
                description: The Secret in the scale set's namespace, or with `vaultConfig`
                  the vault secret, that holds the credential.
                type: string
              githubConfigUrl:
                description: The URL of the repository, organization or enterprise
                  that the runners serve.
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
                            description: The ConfigMap's name, in the scale set's
                              namespace.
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
                description: The proxy for Paddock's calls to GitHub and for the runner
                  container.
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
                        description: The client certificate and its key, as a path
                          inside the controller's and the listener's pods.
                        type: string
                      clientId:
                        default: ""
                        description: The client ID of the app registration that Paddock
                          logs in as.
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
                        description: Hosts, domains, addresses and networks to reach
                          directly.
                        items:
                          type: string
                        type: array
                    type: object
                  type:
                    description: '`azure_key_vault`, or empty for Kubernetes Secrets.'
                    type: string
                type: object
            type: object
          status:
            description: The runner's pod, registration and job.
            nullable: true
            properties:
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
                description: When the runner was seen to end without a known job.
                format: date-time
                nullable: true
                type: string
              exitCode:
                description: The exit code of the container that ended the runner,
                  if there is one.
                format: int32
                nullable: true
                type: integer
              failures:
                description: Has no effect. ARC records failed pods here.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              hook:
                description: What the pod's job hooks have reported. The job's own
                  code can forge it.
                nullable: true
                properties:
                  jobCompletedAt:
                    description: When the job-completed hook called. The runner still
                      has to report the job's result.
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
                description: The job's ID. Set once GitHub says that the runner has
                  a job.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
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
                    description: Annotations to add.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Kubernetes labels to add.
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
                        description: Annotations to add.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Kubernetes labels to add.
                        type: object
                    type: object
                  githubConfigSecret:
                    description: The Secret in the scale set's namespace, or with
                      `vaultConfig` the vault secret, that holds the credential.
                    type: string
                  githubConfigUrl:
                    description: The URL of the repository, organization or enterprise
                      that the runners serve.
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
                                description: The ConfigMap's name, in the scale set's
                                  namespace.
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
                    description: The proxy for Paddock's calls to GitHub and for the
                      runner container.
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
                        description: Hosts, domains, addresses and networks to reach
                          directly.
                        items:
                          type: string
                        type: array
                    type: object
                  proxySecretRef:
                    description: The Secret that holds the runner container's proxy
                      variables.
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
                            description: The client certificate and its key, as a
                              path inside the controller's and the listener's pods.
                            type: string
                          clientId:
                            default: ""
                            description: The client ID of the app registration that
                              Paddock logs in as.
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
                                description: A Secret with the keys `username` and
                                  `password`.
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
                                description: A Secret with the keys `username` and
                                  `password`.
                                type: string
                              url:
                                description: The proxy's URL, such as `http://proxy.example.com:3128`.
                                type: string
                            type: object
                          noProxy:
                            description: Hosts, domains, addresses and networks to
                              reach directly.
                            items:
                              type: string
                            type: array
                        type: object
                      type:
                        description: '`azure_key_vault`, or empty for Kubernetes Secrets.'
                        type: string
                    type: object
                type: object
              patchID:
                default: 0
                description: Counts the listener's patches. Paddock does not read
                  it.
                format: int64
                type: integer
              replicas:
                description: The runners wanted, busy ones included. The listener
                  writes it.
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
              currentReplicas:
                description: Runners that are pending, running or failed.
                format: int64
                nullable: true
                type: integer
              deletingEphemeralRunners:
                description: Runners that are being deleted.
                format: int64
                nullable: true
                type: integer
              failedEphemeralRunners:
                description: Runners that failed before they had a job.
                format: int64
                nullable: true
                type: integer
              finishedEphemeralRunners:
                description: Runners that will take no more jobs, and whose deletion
                  has not begun.
                format: int64
                nullable: true
                type: integer
              finishedRunnerCleanupPatchID:
                description: Has no effect. ARC 0.15 writes it.
                format: int64
                nullable: true
                type: integer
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
              pendingEphemeralRunners:
                description: Runners that cannot take a job yet.
                format: int64
                nullable: true
                type: integer
              phase:
                description: '`Running`, or `Outdated` while GitHub refuses the runner''s
                  version.'
                type: string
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
                description: How many runners this set has made. The next one's name
                  follows from it.
                format: int64
                type: integer
              runningEphemeralRunners:
                description: Runners that are idle or busy.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: runnerpolicies.paddock.run
spec:
  group: paddock.run
  names:
    kind: RunnerPolicy
    plural: runnerpolicies
    shortNames:
    - rpol
    singular: runnerpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.governedPools
      name: Pools
      type: integer
    - jsonPath: .spec.protectBusyRunners
      name: Protected
      type: boolean
    - jsonPath: .spec.suspend
      name: Suspended
      type: boolean
    - jsonPath: .status.activeWindow.name
      name: Window
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A timetable, deadlines and other settings for pools of GitHub
          Actions runners.
        properties:
          spec:
            description: |-
              Settings for pools in the policy's namespace. One policy governs a pool: one that names it before one that
              selects it by labels, and then the oldest.
            properties:
              backoff:
                description: The pauses of a pool whose runners fail before they get
                  a job. Each is twice the one before.
                nullable: true
                properties:
                  initial:
                    description: The first pause. Defaults to 5s.
                    maxLength: 20
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: expected a duration above zero, such as 90s, 15m or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,5}s)?$')
                        && self.matches('[1-9]')
                  max:
                    description: The longest pause. Defaults to 5m.
                    maxLength: 20
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: expected a duration above zero, such as 90s, 15m or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,5}s)?$')
                        && self.matches('[1-9]')
                type: object
                x-kubernetes-validations:
                - message: initial is longer than max
                  rule: '!has(self.initial) || !has(self.max) || duration(self.initial)
                    <= duration(self.max)'
                - message: a pause can be 20m at most
                  rule: (!has(self.initial) || duration(self.initial) <= duration('20m'))
                    && (!has(self.max) || duration(self.max) <= duration('20m'))
              capacity:
                description: What a pool does while the cluster has no room for its
                  runners.
                nullable: true
                properties:
                  fitToCluster:
                    description: |-
                      Take only the jobs that there is room for. A runner in a Kubernetes mode starts once room is held for its
                      job's pod, and a scale set whose runners find no node or no quota tells GitHub of a lower capacity.
                    type: boolean
                  grace:
                    description: |-
                      How long a runner waits for room, so that a node autoscaler can act, before its pool turns not ready or
                      takes fewer jobs. Defaults to 5m.
                    maxLength: 20
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: expected a duration above zero, such as 90s, 15m or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,5}s)?$')
                        && self.matches('[1-9]')
                type: object
              finishDeadline:
                description: |-
                  How long the runner container may keep running after its only job. Defaults to the controller's
                  setting.
                maxLength: 20
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: expected a duration above zero, such as 90s, 15m or 1h30m
                  rule: self.matches('^([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,5}s)?$')
                    && self.matches('[1-9]')
              jobHooks:
                description: Whether a scale set's runners report their jobs to hookd.
                  A pod template's own annotation wins.
                nullable: true
                type: boolean
              keepFailedPods:
                description: Keeps the pod of a runner that failed, for `kubectl logs`
                  and `kubectl describe`.
                nullable: true
                properties:
                  limit:
                    description: How many are kept for each pool. Defaults to 3.
                    format: int32
                    maximum: 100
                    minimum: 1
                    nullable: true
                    type: integer
                  ttl:
                    description: How long a pod is kept.
                    maxLength: 20
                    type: string
                    x-kubernetes-validations:
                    - message: expected a duration above zero, such as 90s, 15m or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,5}s)?$')
                        && self.matches('[1-9]')
                required:
                - ttl
                type: object
              poolSelector:
                description: Further pools, by their own labels. An empty selector
                  selects every pool in the namespace.
                nullable: true
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: A label selector requirement is a selector that
                        contains values, a key, and an operator that relates the key
                        and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: operator represents a key's relationship to
                            a set of values. Valid operators are In, NotIn, Exists
                            and DoesNotExist.
                          type: string
                        values:
                          description: values is an array of string values. If the
                            operator is In or NotIn, the values array must be non-empty.
                            If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: matchLabels is a map of {key,value} pairs. A single
                      {key,value} in the matchLabels map is equivalent to an element
                      of matchExpressions, whose key field is "key", the operator
                      is "In", and the values array contains only "value". The requirements
                      are ANDed.
                    type: object
                type: object
              pools:
                description: The pools that this policy is for, by kind and name.
                items:
                  properties:
                    kind:
                      description: The pool's kind.
                      enum:
                      - AutoscalingRunnerSet
                      - RunnerDeployment
                      - RunnerSet
                      type: string
                    name:
                      description: The pool's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 500
                type: array
              protectBusyRunners:
                description: Whether an eviction has to wait for a runner's job. Defaults
                  to true, as for a pool without a policy.
                nullable: true
                type: boolean
              rerun:
                description: Runs a job again that was lost to a dead or reclaimed
                  node, a preemption or node pressure.
                nullable: true
                properties:
                  attempts:
                    description: How many times one workflow run may be repeated.
                      Defaults to 1.
                    format: int32
                    maximum: 10
                    minimum: 1
                    nullable: true
                    type: integer
                  workflows:
                    description: The workflows that are safe to repeat, by their file's
                      name. `*` stands for any characters.
                    items:
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 100
                    minItems: 1
                    type: array
                required:
                - workflows
                type: object
              rollout:
                description: How a new template is tried, and how idle runners are
                  then replaced.
                nullable: true
                properties:
                  fallback:
                    description: |-
                      Whether the last template that worked serves jobs until a runner of the new template is online. With
                      false, the old template's idle runners are removed at once, and it is not used again. Defaults to
                      true.
                    nullable: true
                    type: boolean
                  maxSurge:
                    description: |-
                      How many runners may exist beyond the pool's target: a number, or a percentage of the target, rounded
                      up. With 0, old runners are removed before their successors are created. Defaults to 25%.
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: expected a number of runners, or a percentage from
                        0% to 100%
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^(100|[0-9]{1,2})%$'')'
                  trialAtZero:
                    description: |-
                      Whether a pool without runners starts a runner to try a new template. Otherwise the template is tried
                      when the next job arrives.
                    type: boolean
                type: object
              startDeadline:
                description: |-
                  How long a pod that has a node may take to start its runner container, and that container to start the
                  runner. Defaults to the controller's setting.
                maxLength: 20
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: expected a duration above zero, such as 90s, 15m or 1h30m
                  rule: self.matches('^([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,5}s)?$')
                    && self.matches('[1-9]')
              suspend:
                description: Take no new jobs, and let running ones finish. This holds
                  even where another policy governs.
                type: boolean
              timetable:
                description: Replaces a pool's minimum and maximum at certain times.
                nullable: true
                properties:
                  timeZone:
                    description: A name from the IANA database, such as `Europe/Berlin`
                      or `UTC`.
                    maxLength: 64
                    minLength: 1
                    type: string
                  windows:
                    description: |-
                      Periods with other limits. The first that is open applies. While none is open, the pool's own limits
                      apply.
                    items:
                      properties:
                        days:
                          description: 'The days on which it opens: `Mon`, `Monday`
                            or a range such as `Mon-Fri`. Defaults to every day.'
                          items:
                            maxLength: 24
                            type: string
                          maxItems: 7
                          type: array
                        end:
                          description: 'When it closes: on the next day, unless this
                            is later than `start`. Defaults to midnight.'
                          maxLength: 8
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: expected a time on the 24-hour clock, such as
                              08:00 or 17:30
                            rule: self.matches('^(([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?|24:00)$')
                        firstDate:
                          description: The first date on which it may open, as `YYYY-MM-DD`.
                          maxLength: 10
                          nullable: true
                          pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}$
                          type: string
                        lastDate:
                          description: The last date on which it may open, as `YYYY-MM-DD`.
                          maxLength: 10
                          nullable: true
                          pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}$
                          type: string
                        maxRunners:
                          description: Replaces the pool's maximum.
                          format: int32
                          minimum: 0
                          nullable: true
                          type: integer
                        minRunners:
                          description: Replaces the pool's minimum.
                          format: int32
                          minimum: 0
                          nullable: true
                          type: integer
                        name:
                          description: Shown while the window applies.
                          maxLength: 63
                          minLength: 1
                          type: string
                        start:
                          description: When it opens, as `HH:MM` on the local clock.
                            Defaults to midnight.
                          maxLength: 8
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: expected a time on the 24-hour clock, such as
                              08:00 or 17:30
                            rule: self.matches('^(([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?|24:00)$')
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: minRunners is above maxRunners; lower minRunners
                          or raise maxRunners
                        rule: '!has(self.minRunners) || !has(self.maxRunners) || self.minRunners
                          <= self.maxRunners'
                      - message: lastDate is before firstDate
                        rule: '!has(self.firstDate) || !has(self.lastDate) || self.firstDate
                          <= self.lastDate'
                    maxItems: 100
                    type: array
                required:
                - timeZone
                type: object
              warm:
                description: Keeps as many spare runners as the pool's past jobs show
                  to be needed.
                nullable: true
                properties:
                  maxIdle:
                    description: The most spare runners that it may keep. Defaults
                      to 20.
                    format: int32
                    maximum: 1000
                    minimum: 0
                    nullable: true
                    type: integer
                  targetWait:
                    description: How long a job should wait for a runner, on average.
                    maxLength: 20
                    type: string
                    x-kubernetes-validations:
                    - message: expected a duration above zero, such as 90s, 15m or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,5}s)?$')
                        && self.matches('[1-9]')
                required:
                - targetWait
                type: object
            type: object
            x-kubernetes-validations:
            - message: 'set pools or poolSelector; `poolSelector: {}` selects every
                pool in the namespace'
              rule: has(self.poolSelector) || (has(self.pools) && size(self.pools)
                > 0)
          status:
            nullable: true
            properties:
              activeWindow:
                description: The timetable's window that applies now.
                nullable: true
                properties:
                  maxRunners:
                    description: The window's maximum, if it sets one.
                    format: int64
                    nullable: true
                    type: integer
                  minRunners:
                    description: The window's minimum, if it sets one.
                    format: int64
                    nullable: true
                    type: integer
                  name:
                    description: The window's name.
                    type: string
                required:
                - name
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
              governedPools:
                description: How many of `pools` this policy governs.
                format: int64
                nullable: true
                type: integer
              lostJobs:
                additionalProperties:
                  properties:
                    cause:
                      description: '`Evicted`, `Preempted` or `NodeLost`.'
                      type: string
                    claimedAt:
                      description: When `claimedAttempt` was stored.
                      format: date-time
                      nullable: true
                      type: string
                    claimedAttempt:
                      description: |-
                        The attempt of the run that Paddock is repeating. It is stored before Paddock asks GitHub for the
                        re-run.
                      format: int64
                      nullable: true
                      type: integer
                    decidedAt:
                      description: When `decision` was made.
                      format: date-time
                      nullable: true
                      type: string
                    decision:
                      description: '`Repeated`, or the reason why the job is not run
                        again. Absent until that is known.'
                      nullable: true
                      type: string
                    hadJob:
                      description: Whether the runner is known to have had a job.
                      type: boolean
                    jobId:
                      description: The job's ID, if only a webhook has named the job.
                      format: int64
                      nullable: true
                      type: integer
                    lostAt:
                      description: When the job was lost.
                      format: date-time
                      type: string
                    pool:
                      description: The runner's pool.
                      nullable: true
                      properties:
                        kind:
                          description: The pool's kind.
                          enum:
                          - AutoscalingRunnerSet
                          - RunnerDeployment
                          - RunnerSet
                          type: string
                        name:
                          description: The pool's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    repository:
                      description: The job's repository, as `owner/name`.
                      type: string
                    runId:
                      description: The ID of the job's workflow run.
                      format: int64
                      nullable: true
                      type: integer
                  type: object
                description: Recently lost jobs, by their runner's name; at most 1,000.
                  Only with `rerun`.
                type: object
              nextChangeTime:
                description: When a window next opens or closes.
                format: date-time
                nullable: true
                type: string
              observedGeneration:
                description: The `metadata.generation` that this status describes.
                format: int64
                nullable: true
                type: integer
              pools:
                description: The existing pools that this policy names or selects.
                items:
                  properties:
                    kind:
                      description: The pool's kind.
                      enum:
                      - AutoscalingRunnerSet
                      - RunnerDeployment
                      - RunnerSet
                      type: string
                    name:
                      description: The pool's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    overriddenBy:
                      description: The policy that governs the pool, if it is not
                        this one.
                      nullable: true
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
            type: object
        required:
        - spec
        title: RunnerPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
