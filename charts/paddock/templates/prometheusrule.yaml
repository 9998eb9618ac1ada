{{- include "paddock.checkValues" . }}
{{- $settings := .Values.metrics.prometheusRule }}
{{- if $settings.enabled }}
{{- $groups := (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- $unknown := $settings.disabled | default list }}
{{- range $group := $groups }}
  {{- $kept := list }}
  {{- range .rules }}
    {{- $unknown = without $unknown .alert }}
    {{- $_ := set . "labels" (include "paddock.textMap" (list .labels $settings.alertLabels) | fromYaml) }}
    {{- $link := list (trimSuffix "/" $settings.sourceUrl) .annotations.runbook_url | compact | join "/" }}
    {{- $_ = set .annotations "runbook_url" $link }}
    {{- /* Alone, the history service has no sender of notes to show that it is down. */}}
    {{- if $.Values.history.standalone }}
      {{- $_ = set . "expr" (replace "min_over_time(paddock_history_notes_waiting[5m])" "absent(paddock_history_database_up)" .expr) }}
    {{- end }}
    {{- $isOfOthers := and $.Values.history.standalone (has .alert (list "PaddockControllerDown" "PaddockListenerDown")) }}
    {{- if not (or $isOfOthers (has .alert $settings.disabled)) }}
      {{- $kept = append $kept . }}
    {{- end }}
  {{- end }}
  {{- $_ := set $group "rules" $kept }}
{{- end }}
{{- with $unknown }}
  {{- fail (printf "metrics.prometheusRule.disabled has %q, which is not an alert. docs/monitoring.md lists them." (first .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "paddock.fullname" . }}
  namespace: {{ include "paddock.namespace" . | quote }}
  {{- include "paddock.metadata" (dict "root" . "of" .Values "labels" $settings.labels) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
