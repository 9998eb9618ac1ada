{{- $monitor := .Values.metrics.podMonitor }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "paddock.fullname" . }}
  namespace: {{ include "paddock.namespace" . | quote }}
  {{- include "paddock.metadata" (dict "root" . "of" .Values "labels" $monitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "paddock.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      path: /metrics
      # A series' `namespace` is its scale set's, which must not give way to the pod's.
      honorLabels: true
      {{- include "paddock.unlessEmpty" (pick $monitor "interval" "relabelings" "metricRelabelings") | nindent 6 }}
{{- end }}
