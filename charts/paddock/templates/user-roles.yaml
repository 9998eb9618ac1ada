{{- include "paddock.checkValues" . }}
{{- $enabled := .Values.userRoles.enabled }}
{{- if kindIs "bool" $enabled | ternary $enabled (not .Values.watchNamespaces) }}
{{- $read := dict "actions.github.com" (list "autoscalingrunnersets" "ephemeralrunnersets" "ephemeralrunners") "paddock.run" (list "runnerpolicies") }}
{{- $pools := dict "actions.github.com" (list "autoscalingrunnersets") }}
{{- if .Values.classic.enabled }}
  {{- $_ := set $read "actions.summerwind.dev" (list "runnerdeployments" "runnerreplicasets" "runnersets" "runners" "horizontalrunnerautoscalers") }}
  {{- $_ = set $pools "actions.summerwind.dev" (list "runnerdeployments" "runnersets") }}
{{- end }}
{{- /* Kubernetes passes what `view` has on to `edit`, and from there to `admin`. The verb `suspend` tells the admission policy whose patches to limit. */}}
{{- $roles := dict "view" (dict "kinds" $read "verbs" (list "get" "list" "watch")) }}
{{- /* That policy must hold in every namespace, as the role does. */}}
{{- if and (not .Values.watchNamespaces) (ne (toString (.Values.admissionPolicies).enabled) "false") }}
  {{- $_ := set $roles "edit" (dict "kinds" $pools "verbs" (list "patch" "suspend")) }}
{{- end }}
{{- range $name, $role := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "paddock.fullname" $ }}-{{ $name }}
  {{- $labels := dict (print "rbac.authorization.k8s.io/aggregate-to-" $name) "true" }}
  {{- include "paddock.metadata" (dict "root" $ "of" $.Values "labels" $labels) | nindent 2 }}
rules:
  {{- range $group, $resources := $role.kinds }}
  - apiGroups: [{{ $group }}]
    resources: [{{ join ", " $resources }}]
    verbs: [{{ join ", " $role.verbs }}]
  {{- end }}
{{- end }}
{{- end }}
