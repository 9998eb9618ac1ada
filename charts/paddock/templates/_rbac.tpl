{{/*
These take `root`, the component as `of`, a `name`, and a `namespace` unless they are cluster-wide.
A role also takes `rules`; a binding takes `roleKind` if it differs from the binding's own scope.
*/}}

{{- define "paddock.role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}Role
{{ include "paddock.rbacMetadata" . }}
rules:
  {{- toYaml .rules | nindent 2 }}
{{- end }}

{{- define "paddock.binding" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "paddock.rbacMetadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .roleKind | default $kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ .of.serviceAccount.name | quote }}
    namespace: {{ .of.namespace | quote }}
{{- end }}

{{- define "paddock.grant" }}
{{- include "paddock.role" . }}
{{- include "paddock.binding" . }}
{{- end }}

{{/* The rule for binding one ClusterRole. Takes its name. */}}
{{- define "paddock.bindRule" -}}
apiGroups: [rbac.authorization.k8s.io]
resources: [clusterroles]
resourceNames: [{{ quote . }}]
verbs: [bind]
{{- end }}

{{- define "paddock.rbacMetadata" -}}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  {{- include "paddock.metadata" . | nindent 2 }}
{{- end }}
