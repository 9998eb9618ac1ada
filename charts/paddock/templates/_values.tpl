{{/* Every template starts with this, and only the first to do so has work. */}}
{{- define "paddock.checkValues" -}}
{{- if not .valuesChecked }}
  {{- $_ := set . "valuesChecked" true }}
  {{- include "paddock.refuseOtherChartsValues" .Values }}
  {{- $defaults := .Files.Get "files/defaults.yaml" | fromYaml }}
  {{- include "paddock.tidy" (dict "values" .Values "defaults" $defaults) }}
  {{- range list "controller" "listener" "hookd" "webhook" "history" }}
    {{- include "paddock.tidy" (dict "values" (get $.Values .) "defaults" $defaults "inherits" true) }}
  {{- end }}
  {{- include "paddock.applyStandalone" . }}
{{- end }}
{{- end }}

{{/*
Makes an empty value of the wrong shape act as one of the right shape: an empty list is none, and an empty map
changes nothing. Nor does null, except in a Kubernetes field that has defaults, where it is the way to drop them.
Takes `values` and their `defaults`, `inherits` for a component's own, and `inField` within such a field.
*/}}
{{- define "paddock.tidy" -}}
{{- range $key, $default := .defaults }}
  {{- $value := get $.values $key }}
  {{- $inField := or $.inField (and $default (regexMatch "^(resources|nodeSelector|labels|.*Context|.*Probe)$" $key)) }}
  {{- /* Helm removes a key that is null, if values.yaml has it in that place. */}}
  {{- $isNull := or (not (hasKey $.values $key)) (kindIs "invalid" $value) }}
  {{- if and (kindIs "map" $default) (kindIs "map" $value) }}
    {{- include "paddock.tidy" (dict "values" $value "defaults" $default "inherits" $.inherits "inField" $inField) }}
  {{- else if or $value (and $isNull $inField) }}
  {{- else if and $.inherits (or $isNull (kindIs "map" $default)) }}
    {{- $_ := unset $.values $key }}
  {{- else if kindIs "map" $default }}
    {{- $_ := set $.values $key (deepCopy $default) }}
  {{- else if and (kindIs "slice" $default) (hasKey $.values $key) }}
    {{- $_ := set $.values $key list }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Removes `from` a map whatever is null in a component's `own` values, as Helm does for the shared ones. */}}
{{- define "paddock.dropNulls" -}}
{{- range $key, $value := .own }}
  {{- if kindIs "invalid" $value }}
    {{- $_ := unset $.from $key }}
  {{- else if and (kindIs "map" $value) (kindIs "map" (get $.from $key)) }}
    {{- include "paddock.dropNulls" (dict "own" $value "from" (get $.from $key)) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The schema checks nothing if it sees one of these keys, so it and this list must agree. Takes the values. */}}
{{- define "paddock.refuseOtherChartsValues" -}}
{{- with pick . "githubConfigUrl" "githubConfigSecret" }}
  {{- fail (printf "These values are for a scale set: %s. Give them to the chart paddock-runners." (keys . | sortAlpha | join ", ")) }}
{{- end }}
{{- $found := pick . "replicaCount" "nameOverride" "flags" "pprof" "authSecret" "scope"
  "syncPeriod" "defaultScaleDownDelay" "enableLeaderElection" "leaderElectionId" "githubEnterpriseServerURL"
  "githubURL" "runnerGithubURL" "dockerRegistryMirror" "dockerGID" "runner" "rbac" "certManagerEnabled"
  "admissionWebHooks" "webhookPort" "additionalVolumes" "additionalVolumeMounts" "githubWebhookServer"
  "actionsMetrics" "actionsMetricsServer" | keys }}
{{- $nested := dict
  "image" (list "repository" "actionsRunnerRepositoryAndTag" "dindSidecarRepositoryAndTag")
  "metrics" (list "controllerManagerAddr" "listenerAddr" "listenerEndpoint" "proxy") }}
{{- range $parent, $keys := $nested }}
  {{- range $keys }}
    {{- if and (kindIs "map" (get $ $parent)) (hasKey (get $ $parent) .) }}{{ $found = append $found (print $parent "." .) }}{{ end }}
  {{- end }}
{{- end }}
{{- with $found }}
  {{- fail (printf "These values are for ARC's controller: %s. `paddock migrate` translates those of an installed ARC, and docs/reference/values.md lists this chart's." (sortAlpha . | join ", ")) }}
{{- end }}
{{- end }}
