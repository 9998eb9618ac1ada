# Every right that Paddock holds.
#
# `watched` rules hold in each namespace that is served: cluster-wide, unless `watchNamespaces` is set.
# `internal` rules hold in Paddock's own namespace.
# `classic` rules join the `watched` ones if `classic.enabled` is set.

controller:
  watched:
    - apiGroups: [actions.github.com]
      resources: [autoscalingrunnersets]
      verbs: [get, list, watch, patch]
    - apiGroups: [actions.github.com]
      resources: [ephemeralrunnersets, ephemeralrunners]
      verbs: [get, list, watch, create, patch, delete]
    - apiGroups: [actions.github.com]
      resources: [autoscalingrunnersets/status, ephemeralrunnersets/status, ephemeralrunners/status]
      verbs: [patch]
    # Where OwnerReferencesPermissionEnforcement is on, as in OpenShift, naming an owner takes this.
    - apiGroups: [actions.github.com]
      resources: [autoscalingrunnersets/finalizers, ephemeralrunnersets/finalizers, ephemeralrunners/finalizers]
      verbs: [update]
    # To retire ARC's, which are in ARC's namespace.
    - apiGroups: [actions.github.com]
      resources: [autoscalinglisteners]
      verbs: [list, watch, patch, delete]
    - apiGroups: [paddock.run]
      resources: [runnerpolicies]
      verbs: [get, list, watch]
    - apiGroups: [paddock.run]
      resources: [runnerpolicies/status]
      verbs: [patch]
    - apiGroups: [""]
      resources: [pods]
      verbs: [list, watch]
    - apiGroups: [policy]
      resources: [poddisruptionbudgets]
      verbs: [list, watch]
    # A placeholder pod must leave enough of a quota for the pod that takes its place.
    - apiGroups: [""]
      resources: [resourcequotas]
      verbs: [list]
    # A scale set's manager Role loses its finalizer last, when its binding has already gone. An admission policy
    # keeps the controller from changing any Role's rules.
    - apiGroups: [rbac.authorization.k8s.io]
      resources: [roles]
      verbs: [patch]
    - apiGroups: [events.k8s.io]
      resources: [events]
      verbs: [create, patch]
    # To ask whether a pool's jobs can read a credential.
    - &reviews
      apiGroups: [authorization.k8s.io]
      resources: [localsubjectaccessreviews]
      verbs: [create]
  classic:
    - apiGroups: [actions.summerwind.dev]
      resources: [runnerdeployments, runnersets, horizontalrunnerautoscalers]
      verbs: [get, list, watch, patch]
    - apiGroups: [actions.summerwind.dev]
      resources: [runnerreplicasets, runners]
      verbs: [get, list, watch, create, patch, delete]
    - apiGroups: [actions.summerwind.dev]
      resources:
        - runnerdeployments/status
        - runnersets/status
        - horizontalrunnerautoscalers/status
        - runnerreplicasets/status
        - runners/status
      verbs: [patch]
    - apiGroups: [actions.summerwind.dev]
      resources: [runnerdeployments/finalizers, runnersets/finalizers, runnerreplicasets/finalizers, runners/finalizers]
      verbs: [update]
    # No chart comes with a classic pool to grant these in its namespace alone.
    - apiGroups: [""]
      resources: [pods]
      verbs: [get, create, patch, delete]
    - apiGroups: [policy]
      resources: [poddisruptionbudgets]
      verbs: [get, create, delete]
    - apiGroups: [""]
      resources: [pods/log]
      verbs: [get]
    - apiGroups: [""]
      resources: [secrets]
      verbs: [get, create, patch, delete, deletecollection]
    - apiGroups: [""]
      resources: [persistentvolumeclaims]
      verbs: [get, list, create, patch, delete]
    # The container hooks leave one for each `docker://` step.
    - apiGroups: [batch]
      resources: [jobs]
      verbs: [list, delete]
    # The container hooks' template says how much room a job's pod needs.
    - apiGroups: [""]
      resources: [configmaps]
      verbs: [get]
    # To retire those that ARC has made for RunnerSets.
    - apiGroups: [apps]
      resources: [statefulsets]
      verbs: [list, delete]
    # It is every runner pod's second owner, so that a foreground deletion kills no job.
    - apiGroups: [""]
      resources: [serviceaccounts]
      resourceNames: [default]
      verbs: [get]
  # With `classic.allowKubernetesMode`, along with `bind` on the role that has the rules of `containerMode`.
  kubernetesMode:
    - apiGroups: [""]
      resources: [serviceaccounts]
      verbs: [create]
    - apiGroups: [rbac.authorization.k8s.io]
      resources: [rolebindings]
      verbs: [create]
    # To make an adopted runner's pod an owner of the account and rights that ARC made for it. Where
    # OwnerReferencesPermissionEnforcement is on, changing an object's owners takes `delete`.
    - apiGroups: [""]
      resources: [serviceaccounts]
      verbs: [get, patch, delete]
    - apiGroups: [rbac.authorization.k8s.io]
      resources: [roles, rolebindings]
      verbs: [get, patch, delete]
  internal:
    - apiGroups: [actions.github.com]
      resources: [autoscalinglisteners]
      verbs: [get, list, watch, create, patch, delete]
    - apiGroups: [actions.github.com]
      resources: [autoscalinglisteners/finalizers]
      verbs: [update]
    - apiGroups: [""]
      resources: [secrets]
      verbs: [get, list, watch, create, patch, delete]
    - *reviews
    # To notice ARC's controller.
    - apiGroups: [""]
      resources: [pods]
      verbs: [list, watch]
    - &leases
      apiGroups: [coordination.k8s.io]
      resources: [leases]
      verbs: [get, list, watch, create, update]

# The controller's, if it serves that webhook, along with reading and patching the webhook's own configuration.
evictionWebhook:
  cluster:
    # Idle runners leave a cordoned node.
    - apiGroups: [""]
      resources: [nodes]
      verbs: [list, watch]
  internal:
    # Each replica labels its own pod as the leader or as a standby.
    - apiGroups: [""]
      resources: [pods]
      verbs: [patch]
    # For the dry run that shows whether the API server reaches the webhook. There is no such pod.
    - apiGroups: [""]
      resources: [pods/eviction]
      resourceNames: [paddock-eviction-probe]
      verbs: [create]

listener:
  watched:
    - apiGroups: [actions.github.com]
      resources: [ephemeralrunnersets]
      verbs: [get, list, watch, patch]
    - apiGroups: [actions.github.com]
      resources: [ephemeralrunners/status]
      verbs: [get, patch]
  internal:
    - apiGroups: [actions.github.com]
      resources: [autoscalinglisteners]
      verbs: [get, list, watch]
    - apiGroups: [actions.github.com]
      resources: [autoscalinglisteners/status]
      verbs: [patch]
    - apiGroups: [""]
      resources: [secrets]
      verbs: [list, watch]
    - *leases

hookd:
  watched:
    - apiGroups: [""]
      resources: [pods]
      verbs: [get]
    - apiGroups: [actions.github.com]
      resources: [ephemeralrunners]
      verbs: [get]
    - apiGroups: [actions.github.com]
      resources: [ephemeralrunners/status]
      verbs: [patch]
  classic:
    - apiGroups: [actions.summerwind.dev]
      resources: [runners]
      verbs: [get]
    - apiGroups: [actions.summerwind.dev]
      resources: [runners/status]
      verbs: [patch]

# With `webhook.useRunnerGroupsVisibility` it may also get the one Secret of `classic.credentials`.
webhook:
  classic:
    - apiGroups: [actions.summerwind.dev]
      resources: [horizontalrunnerautoscalers, runnerdeployments, runnerreplicasets, runnersets]
      verbs: [list, watch]
    - apiGroups: [actions.summerwind.dev]
      resources: [horizontalrunnerautoscalers/status]
      verbs: [patch]

# It records both APIs, whoever serves them. A rule for a kind that the cluster lacks does no harm.
history:
  watched:
    - apiGroups: [""]
      resources: [pods]
      verbs: [list, watch]
    - apiGroups: [actions.github.com]
      resources: [autoscalingrunnersets, ephemeralrunners]
      verbs: [list, watch]
    - apiGroups: [actions.summerwind.dev]
      resources: [runnerdeployments, runnersets, runners]
      verbs: [list, watch]
    - apiGroups: [paddock.run]
      resources: [runnerpolicies]
      verbs: [list, watch]
    - apiGroups: [metrics.k8s.io]
      resources: [pods]
      verbs: [list]

# What a person needs in Paddock's namespace to read the history.
historyReader:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/portforward]
    # The last is for an admission policy, which keeps such a reader to the history's pod.
    verbs: [get, create, read-history]

# What a classic runner with `containerMode: kubernetes` needs in its namespace, for the container hooks.
containerMode:
  - apiGroups: [""]
    resources: [pods, secrets]
    verbs: [get, list, create, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, create, delete]

# What the controller needs where runners run. Never bound cluster-wide. The manager Role of the
# paddock-runners chart has the same rules, and may delete its release's Kubernetes-mode account.
runnerNamespace:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, create, delete]
  # The container hooks leave one for each `docker://` step.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, delete]
  # To release the finalizers on a scale-set chart's objects.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, patch]
  # For that too, and to delete those of ARC's listeners.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, patch, delete]
