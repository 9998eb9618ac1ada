# Every right that Paddock holds.
#
# `watched` rules hold in each namespace that is served: cluster-wide, unless `watchNamespaces` is set.
# `internal` rules hold in Paddock's own namespace.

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
    - apiGroups: [""]
      resources: [pods]
      verbs: [list, watch]
    # A scale set's manager Role loses its finalizer last, when its binding has already gone.
    - apiGroups: [rbac.authorization.k8s.io]
      resources: [roles]
      verbs: [patch]
    - apiGroups: [events.k8s.io]
      resources: [events]
      verbs: [create, patch]
  internal:
    - apiGroups: [actions.github.com]
      resources: [autoscalinglisteners]
      verbs: [get, list, watch, create, patch, delete]
    - apiGroups: [actions.github.com]
      resources: [autoscalinglisteners/finalizers]
      verbs: [update]
    - apiGroups: [""]
      resources: [secrets]
      verbs: [get, create, patch, delete]
    - &leases
      apiGroups: [coordination.k8s.io]
      resources: [leases]
      verbs: [get, list, watch, create, update]

listener:
  watched:
    - apiGroups: [actions.github.com]
      resources: [ephemeralrunnersets]
      verbs: [get, list, watch, patch]
    - apiGroups: [actions.github.com]
      resources: [ephemeralrunners/status]
      verbs: [patch]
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

# What the controller needs where runners run. Never bound cluster-wide. The manager Role of the
# paddock-runners chart has the same rules.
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
  # To release the finalizers on a scale-set chart's objects.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, patch]
