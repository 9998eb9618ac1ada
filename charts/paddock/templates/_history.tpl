{{/* With `history.standalone`, switches on the history service and switches off all that has a switch. */}}
{{- define "paddock.applyStandalone" -}}
{{- if .Values.history.standalone }}
  {{- if lookup "apps/v1" "Deployment" (include "paddock.namespace" .) (print (include "paddock.fullname" .) "-controller") }}
    {{- fail "history.standalone would remove this release's controller, and its pools would stop. Set history.enabled instead." }}
  {{- end }}
  {{- $_ := set .Values.history "enabled" true }}
  {{- $_ = set .Values.crds "install" false }}
  {{- range list "admissionPolicies" "userRoles" "flowSchema" "evictionWebhook" "classic" "hookd" "webhook" }}
    {{- $_ = set (get $.Values .) "enabled" false }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "paddock.notesPort" -}}
8070
{{- end }}

{{/* The components that pass notes on to the history service, as JSON. */}}
{{- define "paddock.noteSenders" -}}
{{- if .Values.history.enabled }}
{{- pick (include "paddock.components" . | fromJson) "listener" "webhook" | toJson }}
{{- else }}{}{{ end }}
{{- end }}

{{/*
What history adds to a component's pod, as JSON: `args`, `env`, `volumes`, `mounts` and `ports`. Takes `root`, the
component as `of`, and its `key`.
*/}}
{{- define "paddock.historyParts" -}}
{{- $parts := dict "args" list "env" list "volumes" list "mounts" list "ports" list }}
{{- $senders := include "paddock.noteSenders" .root | fromJson }}
{{- $port := include "paddock.notesPort" . }}
{{- if eq .key "history" }}
  {{- $args := list (print "--retention-days=" (int (.of.retentionDays | default 30))) "--query-port=8071" }}
  {{- range $senders }}
    {{- $args = append $args (print "--notes-from=" .serviceAccount.name) }}
  {{- end }}
  {{- if $senders }}
    {{- $args = append $args (print "--listen-addr=0.0.0.0:" $port) }}
    {{- $_ := set $parts "ports" (list (dict "name" "notes" "containerPort" (int $port))) }}
  {{- end }}
  {{- if .of.postgresql.secretName }}
    {{- $source := dict "name" .of.postgresql.secretName "key" (.of.postgresql.key | default "url") }}
    {{- $_ := set $parts "env" (list (dict "name" "DATABASE_URL" "valueFrom" (dict "secretKeyRef" $source))) }}
  {{- else }}
    {{- $args = append $args "--sqlite=/var/lib/paddock/history.db" }}
    {{- $_ := set $parts "env" (list (dict "name" "SQLITE_TMPDIR" "value" "/var/lib/paddock")) }}
    {{- $_ = set $parts "volumes" (list (dict "name" "history" "persistentVolumeClaim" (dict "claimName" .of.name))) }}
    {{- $_ = set $parts "mounts" (list (dict "name" "history" "mountPath" "/var/lib/paddock")) }}
  {{- end }}
  {{- $_ := set $parts "args" $args }}
{{- else if hasKey $senders .key }}
  {{- $url := printf "http://%s-history.%s.svc:%s/notes" (include "paddock.fullname" .root) .of.namespace $port }}
  {{- $token := dict "serviceAccountToken" (dict "audience" "paddock.run/history" "path" "token") }}
  {{- $_ := set $parts "args" (list (print "--history-url=" $url) "--history-token-file=/var/run/paddock-history/token") }}
  {{- $_ = set $parts "volumes" (list (dict "name" "history-token" "projected" (dict "sources" (list $token)))) }}
  {{- $_ = set $parts "mounts" (list (dict "name" "history-token" "mountPath" "/var/run/paddock-history" "readOnly" true)) }}
{{- end }}
{{- toJson $parts }}
{{- end }}
