{{/* The runners' pod template as JSON: the user's, plus what the other values add to it. */}}
{{- define "runners.podTemplate" -}}
{{- $template := deepCopy (.Values.template | default dict) }}
{{- $pod := $template.spec | default dict }}
{{- $mode := include "runners.mode" . }}
{{- $windows := include "runners.windows" . }}

{{- $runner := dict }}
{{- $containers := list }}
{{- range $pod.containers }}
  {{- if eq (toString .name) "runner" }}{{ $runner = . }}{{ end }}
  {{- /* ARC's chart ignores such a container, so values that work there may still hold one. */}}
  {{- if not (and (eq $mode "dind") (eq (toString .name) "dind")) }}{{ $containers = append $containers . }}{{ end }}
{{- end }}
{{- if not $runner }}
  {{- fail "template.spec.containers has no container named \"runner\". Give that name to the one that runs the runner. (Helm replaces the whole list, so --set of one field drops the default name, image and command.)" }}
{{- end }}
{{- $_ := set $pod "containers" $containers }}

{{- $context := dict "Values" .Values "runner" $runner "mode" $mode "windows" $windows }}
{{- $features := list }}
{{- if $mode }}{{ $features = append $features (eq $mode "dind" | ternary "runners.dind" "runners.kubernetes") }}{{ end }}
{{- if (.Values.githubServerTLS).runnerMountPath }}{{ $features = append $features "runners.privateCa" }}{{ end }}
{{- range $features }}
  {{- $added := include . $context | fromYaml }}
  {{- range $field := list "env" "volumeMounts" }}
    {{- include "runners.addMissing" (dict "to" $runner "field" $field "last" (get $added $field)) }}
  {{- end }}
  {{- range $field := list "initContainers" "volumes" }}
    {{- include "runners.addMissing" (dict "to" $pod "field" $field "first" (get $added $field)) }}
  {{- end }}
{{- end }}

{{- $_ = set $pod "restartPolicy" ($pod.restartPolicy | default "Never") }}
{{- with include "runners.account" . }}
  {{- $_ = set $pod "serviceAccountName" (get (include "runners.names" $ | fromYaml) .) }}
{{- end }}

{{- $meta := $template.metadata | default dict }}
{{- if and (.Values.jobHooks).enabled (not $windows) }}
  {{- $_ = set $meta "annotations" (set ($meta.annotations | default dict) "paddock.run/job-hooks" "true") }}
{{- end }}
{{- include "runners.unlessEmpty" (dict "metadata" (include "runners.meta" $meta | fromJson) "spec" $pod) }}
{{- end }}

{{/*
Changes the list `field` of the map `to`: puts the entries `first` before it and `last` after it,
except those whose name it already has.
*/}}
{{- define "runners.addMissing" -}}
{{- $own := get .to .field | default list }}
{{- $taken := list }}
{{- range $own }}{{ $taken = append $taken .name }}{{ end }}
{{- $missing := list }}
{{- range .first | default .last | default list }}
  {{- if not (has .name $taken) }}{{ $missing = append $missing . }}{{ end }}
{{- end }}
{{- if $missing }}
  {{- $_ := set .to .field (empty .first | ternary (concat $own $missing) (concat $missing $own)) }}
{{- end }}
{{- end }}
