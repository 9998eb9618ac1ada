{{- include "paddock.checkValues" . }}
{{- include "paddock.refuseUngrantedCertificates" . }}
{{- include "paddock.refuseToAbandonClassicPools" . }}
{{- range $key, $component := include "paddock.components" . | fromJson }}
{{- $labels := dict }}
{{- if and (eq $key "controller") $.Values.discoveryLabels.enabled }}
  {{- $labels = include "paddock.discoveryLabels" . | fromYaml }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .name }}
  namespace: {{ .namespace | quote }}
  {{- include "paddock.metadata" (dict "root" $ "of" . "labels" $labels) | nindent 2 }}
spec:
  replicas: {{ int .replicas }}
  {{- if eq $key "history" }}
  # Only one pod at a time can have the volume.
  strategy:
    type: Recreate
  {{- else }}
  # A standby counts as ready, so the new pod is waiting when the old one gives up its Lease.
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  {{- end }}
  selector:
    matchLabels:
      {{- toYaml .selector | nindent 6 }}
  template:
    {{- include "paddock.pod" (dict "root" $ "of" . "key" $key) | nindent 4 }}
{{- end }}
