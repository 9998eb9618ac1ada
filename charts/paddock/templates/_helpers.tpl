{{/* The start of every name, short enough for the longest component to follow it in a label. */}}
{{- define "paddock.fullname" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-paddock") (contains "paddock" .Release.Name) }}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "paddock.namespace" -}}
{{- .Values.namespaceOverride | default .Release.Namespace }}
{{- end }}

{{/*
The components that are switched on, by name, as JSON. Each is its own values laid over the shared
ones, with `name`, `namespace`, `selector` and `serviceAccount.name` filled in.
*/}}
{{- define "paddock.components" -}}
{{- $shared := omit .Values "controller" "listener" "hookd" "webhook" "history" }}
{{- $all := pick .Values (ternary "hookd" "" .Values.hookd.enabled) (ternary "webhook" "" .Values.webhook.enabled) }}
{{- if not .Values.history.standalone }}
  {{- $all = merge $all (pick .Values "controller" "listener") }}
{{- end }}
{{- if .Values.history.enabled }}
  {{- $single := dict "replicas" 1 "podDisruptionBudget" (dict "enabled" false) }}
  {{- /* A new volume belongs to root. OpenShift chooses a group itself, and refuses any other. */}}
  {{- if not (or (.Capabilities.APIVersions.Has "security.openshift.io/v1") (.Values.podSecurityContext).fsGroup) }}
    {{- $_ := set $single "podSecurityContext" (dict "fsGroup" 65532) }}
  {{- end }}
  {{- $_ := set $all "history" (mergeOverwrite $single (deepCopy .Values.history)) }}
{{- end }}
{{- $components := dict }}
{{- range $key, $own := $all }}
{{- $name := print (include "paddock.fullname" $) "-" $key }}
  {{- $component := mergeOverwrite (deepCopy $shared) (deepCopy $own) }}
  {{- include "paddock.dropNulls" (dict "own" $own "from" $component) }}
  {{- $_ := set $component "name" $name }}
  {{- $_ = set $component "namespace" (include "paddock.namespace" $) }}
  {{- $_ = set $component "selector" (include "paddock.selector" $ | fromYaml | merge (dict "app.kubernetes.io/component" $key)) }}
  {{- $_ = set $component.serviceAccount "name" ($component.serviceAccount.name | default $name) }}
  {{- $_ = set $components $key $component }}
{{- end }}
{{- toJson $components }}
{{- end }}

{{/* The pre-delete hook as a component, as JSON: the controller under another name. */}}
{{- define "paddock.preDelete" -}}
{{- $hook := (include "paddock.components" . | fromJson).controller }}
{{- $_ := set $hook "name" (print (include "paddock.fullname" .) "-pre-delete") }}
{{- $_ = set $hook.selector "app.kubernetes.io/component" "pre-delete" }}
{{- toJson $hook }}
{{- end }}

{{- define "paddock.selector" -}}
app.kubernetes.io/name: paddock
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Labels or annotations from a list of maps, later ones winning. Kubernetes takes only text there. */}}
{{- define "paddock.textMap" -}}
{{- $merged := dict }}
{{- range . }}
  {{- range $key, $value := . }}
    {{- $_ := set $merged $key (ternary $value (toJson $value) (kindIs "string" $value)) }}
  {{- end }}
{{- end }}
{{- toYaml $merged }}
{{- end }}

{{/*
An object's labels and annotations. Takes `root`; `of`, a component or the chart's values; and
optionally further `labels` and `annotations`.
*/}}
{{- define "paddock.metadata" -}}
{{- $chart := .root.Chart }}
{{- $standard := dict
  "app.kubernetes.io/part-of" "paddock"
  "app.kubernetes.io/version" ($chart.AppVersion | replace "+" "_")
  "app.kubernetes.io/managed-by" .root.Release.Service
  "helm.sh/chart" (print $chart.Name "-" $chart.Version | replace "+" "_") }}
{{- $selector := .of.selector | default (include "paddock.selector" .root | fromYaml) -}}
labels:
  {{- include "paddock.textMap" (list .of.labels $standard .labels $selector) | nindent 2 }}
{{- if or .of.annotations .annotations }}
annotations:
  {{- include "paddock.textMap" (list .of.annotations .annotations) | nindent 2 }}
{{- end }}
{{- end }}

{{/* What ARC's scale-set chart looks for on a Deployment. Takes the controller. */}}
{{- define "paddock.discoveryLabels" -}}
app.kubernetes.io/part-of: gha-rs-controller
actions.github.com/controller-service-account-name: {{ .serviceAccount.name | quote }}
actions.github.com/controller-service-account-namespace: {{ .namespace | quote }}
{{- $watched := .watchNamespaces | default list | uniq }}
{{- if eq (len $watched) 1 }}
actions.github.com/controller-watch-single-namespace: {{ first $watched | quote }}
{{- end }}
{{- end }}

{{/* The namespaces that the controller serves, as JSON; none means all. `extraArgs` can narrow them too. */}}
{{- define "paddock.servedNamespaces" -}}
{{- $served := .Values.watchNamespaces | default list }}
{{- range (include "paddock.components" . | fromJson).controller.extraArgs }}
  {{- if hasPrefix "--watch-namespace=" (toString .) }}
    {{- $served = concat $served (trimPrefix "--watch-namespace=" . | splitList ",") }}
  {{- end }}
{{- end }}
{{- uniq $served | toJson }}
{{- end }}

{{- define "paddock.runnerNamespaceRole" -}}
{{ include "paddock.fullname" . }}-runner-namespace
{{- end }}

{{- define "paddock.hookdPort" -}}
8090
{{- end }}

{{/* The name of the eviction webhook's cluster-wide objects. Empty if there is no such webhook. */}}
{{- define "paddock.evictionWebhook" -}}
{{- $enabled := (.Values.evictionWebhook).enabled }}
{{- if kindIs "bool" $enabled | ternary $enabled (empty .Values.watchNamespaces) }}
{{- include "paddock.fullname" . }}-evictions.{{ include "paddock.namespace" . }}
{{- end }}
{{- end }}

{{- define "paddock.evictionPort" -}}
{{ (.Values.evictionWebhook).port | default 10250 | int }}
{{- end }}

{{/* Scale sets that use a certificate without a grant start no runners, so say that before it happens. */}}
{{- define "paddock.refuseUngrantedCertificates" -}}
{{- $namespace := include "paddock.namespace" . }}
{{- range .Values.keyVault.certificates }}
  {{- with lookup "v1" "Secret" $namespace .secretName }}
    {{- if not (hasKey (.metadata.annotations | default dict) "paddock.run/shared-with") }}
      {{- fail (printf "Say which scale sets may use the vault certificate in Secret %s: kubectl annotate secret %s --namespace %s paddock.run/shared-with=NAMESPACE,... paddock.run/shared-for=GITHUB-URL,..." .metadata.name .metadata.name $namespace) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* What the names of the placeholders' PriorityClasses begin with. Empty if there are none. */}}
{{- define "paddock.priorityClassPrefix" -}}
{{- if .Values.priorityClasses.prefix }}
  {{- .Values.priorityClasses.prefix }}
{{- else if not .Values.watchNamespaces }}
  {{- include "paddock.fullname" . }}.{{ include "paddock.namespace" . }}
{{- end }}
{{- end }}
