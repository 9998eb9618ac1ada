# A namespace in which Paddock may run runners. With Helm, `runnerNamespaces` makes this binding.
# Delete it only after the namespace's scale sets have gone: the controller needs it to clean up.
apiVersion: v1
kind: Namespace
metadata:
  name: runners
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: paddock-runner-namespace
  namespace: runners
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: paddock-runner-namespace
subjects:
  - kind: ServiceAccount
    name: paddock-controller
    namespace: paddock-system
