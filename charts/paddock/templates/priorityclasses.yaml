{{- include "paddock.checkValues" . }}
{{- $prefix := include "paddock.priorityClassPrefix" . }}
{{- if and $prefix (not .Values.priorityClasses.prefix) (include "paddock.components" . | fromJson).controller }}
{{- /* The Cluster Autoscaler adds no node for a pod below -10. */}}
{{- range $name, $value := dict "placeholder" -10 "job-pod-placeholder" -9 }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ $prefix }}-{{ $name }}
  {{- include "paddock.metadata" (dict "root" $ "of" $.Values) | nindent 2 }}
description: For Paddock's pods that only hold room, and give way to any other.
value: {{ $value }}
preemptionPolicy: Never
{{- end }}
{{- end }}
