# Generated from crates/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
        description: The listener's configuration for one scale set, and its health. Made by Paddock.
        properties:
          spec:
            description: The listener's configuration for one scale set. It lives in Paddock's namespace.
            properties:
              autoscalingRunnerSetName:
                type: string
              autoscalingRunnerSetNamespace:
                type: string
              configSecretMetadata:
                description: Metadata for the listener's Secret.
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
              ephemeralRunnerSetName:
                description: The set to scale, in the AutoscalingRunnerSet's namespace.
                type: string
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
              image:
                description: Has no effect, like all that describes ARC's listener pods.
                type: string
              imagePullSecrets:
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              listenerConfig:
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              maxRunners:
                description: Absent means 0, not unlimited.
                format: int64
                minimum: 0.0
                type: integer
              metrics:
                description: >-
                  The metrics to export for a scale set, by name. Replaces the default selection
                  entirely.
                nullable: true
                properties:
                  counters:
                    additionalProperties:
                      properties:
                        labels:
                          default: []
                          items:
                            type: string
                          type: array
                      type: object
                    type: object
                  gauges:
                    additionalProperties:
                      properties:
                        labels:
                          default: []
                          items:
                            type: string
                          type: array
                      type: object
                    type: object
                  histograms:
                    additionalProperties:
                      properties:
                        buckets:
                          description: Upper bounds in seconds. Empty means the default buckets.
                          items:
                            format: double
                            type: number
                          type: array
                        labels:
                          default: []
                          items:
                            type: string
                          type: array
                      type: object
                    type: object
                type: object
              minRunners:
                format: int64
                minimum: 0.0
                type: integer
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
              roleBindingMetadata:
                description: >-
                  Labels and annotations to add to a generated object. Generated keys win over
                  these.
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
              roleMetadata:
                description: >-
                  Labels and annotations to add to a generated object. Generated keys win over
                  these.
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
              runnerScaleSetId:
                format: int64
                type: integer
              serviceAccountMetadata:
                description: >-
                  Labels and annotations to add to a generated object. Generated keys win over
                  these.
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
              template:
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
              warm:
                description: A RunnerPolicy's `warm`, for the listener.
                nullable: true
                properties:
                  maxIdle:
                    default: 0
                    format: uint32
                    minimum: 0.0
                    type: integer
                  placeholders:
                    default: false
                    description: Whether placeholder pods may stand in for spare runners.
                    type: boolean
                  targetWaitSeconds:
                    default: 0
                    format: uint32
                    minimum: 0.0
                    type: integer
                type: object
            type: object
          status:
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
              forecast:
                description: What `warm` has learnt of the jobs, as JSON.
                nullable: true
                type: string
              observedGeneration:
                format: int64
                nullable: true
                type: integer
              sessionId:
                description: >-
                  The message session at GitHub, so that a successor need not wait for it to
                  lapse.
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
