{{- include "paddock.checkValues" . }}
{{- $settings := .Values.networkPolicy }}
{{- if $settings.enabled }}
{{- $served := dict }}
{{- with .Values.watchNamespaces }}
  {{- $served = dict "matchExpressions" (list (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" (uniq .))) }}
{{- end }}
{{- $runners := list }}
{{- range list "actions-ephemeral-runner" (ternary "actions-runner" "" .Values.classic.enabled) | compact }}
  {{- $pods := dict "matchExpressions" (list (dict "key" . "operator" "Exists")) }}
  {{- $runners = append $runners (dict "namespaceSelector" $served "podSelector" $pods) }}
{{- end }}

{{- $components := include "paddock.components" . | fromJson }}
{{- if $components.controller }}
  {{- $_ := set $components "pre-delete" (include "paddock.preDelete" . | fromJson) }}
{{- end }}
{{- $senders := include "paddock.noteSenders" . | fromJson }}
{{- range $key, $component := $components }}
{{- $ingress := list }}
{{- $peers := dict (include "paddock.metricsPortName" .metrics) $settings.metricsFrom }}
{{- if eq $key "hookd" }}
  {{- $_ := set $peers "hooks" $runners }}
{{- else if eq $key "history" }}
  {{- $from := list }}
  {{- range $senders }}
    {{- $from = append $from (dict "podSelector" (dict "matchLabels" .selector)) }}
  {{- end }}
  {{- $_ := set $peers "notes" $from }}
{{- else if eq $key "pre-delete" }}
  {{- $peers = dict }}
{{- end }}
{{- /* A rule without peers would admit everybody. */}}
{{- range $port, $from := $peers }}
  {{- if $from }}
    {{- $ingress = append $ingress (dict "ports" (list (dict "port" $port)) "from" $from) }}
  {{- end }}
{{- end }}
{{- if and (eq $key "controller") (include "paddock.evictionWebhook" $) }}
  {{- $ingress = append $ingress (dict "ports" (list (dict "port" "evictions"))) }}
{{- end }}
{{- if eq $key "webhook" }}
  {{- $from := include "paddock.unlessEmpty" (dict "from" $settings.webhookFrom) | fromYaml }}
  {{- $ingress = append $ingress (set $from "ports" (list (dict "port" "http"))) }}
{{- end }}
{{- $egress := $settings.egress | default list }}
{{- if hasKey $senders $key }}
  {{- $history := dict "podSelector" (dict "matchLabels" $components.history.selector) }}
  {{- $egress = append $egress (dict "to" (list $history) "ports" (list (dict "port" (int (include "paddock.notesPort" .))))) }}
{{- else if eq $key "history" }}
  {{- /* The usual ports of PostgreSQL and of an OTLP collector. */}}
  {{- $egress = append $egress (dict "ports" (list (dict "port" 5432) (dict "port" 4318))) }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .name }}
  namespace: {{ .namespace | quote }}
  {{- include "paddock.metadata" (dict "root" $ "of" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- toYaml .selector | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- include "paddock.unlessEmpty" (dict "ingress" $ingress "egress" $egress) | nindent 2 }}
{{- end }}
{{- end }}
