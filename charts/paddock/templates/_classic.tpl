{{/* Classic mode. All of these take the root, unless they say otherwise. */}}

{{/* The names of the two Secrets, each empty if there is none. */}}
{{- define "paddock.credentialsSecret" -}}
{{- include "paddock.classicSecret" (dict "root" . "value" "credentials") }}
{{- end }}

{{- define "paddock.networkSecret" -}}
{{- include "paddock.classicSecret" (dict "root" . "value" "network") }}
{{- end }}

{{/* Takes `root`, and the `value` below `classic` that either names a Secret or has its contents. */}}
{{- define "paddock.classicSecret" -}}
{{- $given := get .root.Values.classic .value }}
{{- if and .root.Values.classic.enabled $given }}
{{- kindIs "map" $given | ternary (print (include "paddock.fullname" .root) "-classic-" .value) $given }}
{{- end }}
{{- end }}

{{- define "paddock.networkDir" -}}
/etc/paddock/network
{{- end }}

{{- define "paddock.containerModeRole" -}}
{{ include "paddock.fullname" . }}-container-mode
{{- end }}

{{/* Takes a map from flags to their values, and leaves out those that have none. A list repeats its flag. */}}
{{- define "paddock.flags" -}}
{{- range $flag, $values := . }}
  {{- range kindIs "slice" $values | ternary $values (list $values) }}
    {{- with . | default "" | trim }}
- {{ print "--" $flag "=" . | toJson }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Where GitHub is, and the way there. */}}
{{- define "paddock.githubArgs" -}}
{{- $classic := .Values.classic }}
{{- include "paddock.flags" (dict
  "github-enterprise-url" $classic.githubEnterpriseUrl
  "github-api-url" $classic.githubApiUrl
  "github-runner-url" $classic.githubRunnerUrl
  "github-network-dir" (and (include "paddock.networkSecret" .) (include "paddock.networkDir" .))) }}
{{- end }}

{{/* For the controller. */}}
{{- define "paddock.classicArgs" -}}
{{- $classic := .Values.classic -}}
- --classic
{{- include "paddock.githubArgs" . }}
{{- include "paddock.flags" (dict
  "classic-credentials-secret" (include "paddock.credentialsSecret" .)
  "runner-image" $classic.runnerImage
  "runner-image-pull-secret" $classic.runnerImagePullSecrets
  "docker-image" $classic.dockerImage
  "docker-gid" (kindIs "invalid" $classic.dockerGid | ternary "" (toJson $classic.dockerGid | trimAll "\""))
  "docker-registry-mirror" $classic.dockerRegistryMirror
  "common-runner-labels" $classic.commonRunnerLabels
  "container-mode-role" (and $classic.allowKubernetesMode (include "paddock.containerModeRole" .))
  "default-scale-down-delay" $classic.defaultScaleDownDelay
  "sync-period" $classic.syncPeriod
  "registration-patience" $classic.registrationPatience) }}
{{- if $classic.statusHook }}
  {{- if not .Values.hookd.enabled }}
    {{- fail "classic.statusHook reports to hookd, which is turned off. Set hookd.enabled too." }}
  {{- end }}
- --runner-status-update-hook
{{- end }}
{{- end }}

{{/* Fails an upgrade that turns classic mode off while it has pools. Those that ARC serves do not count. */}}
{{- define "paddock.refuseToAbandonClassicPools" -}}
{{- $api := "actions.summerwind.dev/v1alpha1" }}
{{- if and .Release.IsUpgrade (not .Values.classic.enabled) (not .Values.classic.abandonPools) (not .Values.history.standalone) (.Capabilities.APIVersions.Has $api) }}
  {{- $controller := (include "paddock.components" . | fromJson).controller }}
  {{- $running := lookup "apps/v1" "Deployment" $controller.namespace $controller.name }}
  {{- $objects := list }}
  {{- range ((($running.spec).template).spec).containers }}
    {{- if has "--classic" (.args | default list) }}
      {{- range $namespace := include "paddock.servedNamespaces" $ | fromJsonArray | default (list "") }}
        {{- range list "RunnerDeployment" "RunnerReplicaSet" "RunnerSet" "Runner" }}
          {{- $objects = concat $objects ((lookup $api . $namespace "").items | default list) }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- $listed := dict }}
  {{- range $objects }}{{ $_ := set $listed .metadata.uid true }}{{ end }}
  {{- $pools := list }}
  {{- range $objects }}
    {{- $counts := true }}
    {{- range .metadata.ownerReferences }}{{ if hasKey $listed .uid }}{{ $counts = false }}{{ end }}{{ end }}
    {{- range (.status).conditions }}{{ if eq (toString .reason) "StandingBy" }}{{ $counts = false }}{{ end }}{{ end }}
    {{- if $counts }}{{ $pools = append $pools (printf "%s %s/%s" .kind .metadata.namespace .metadata.name) }}{{ end }}
  {{- end }}
  {{- with $pools }}
    {{- fail (printf "classic.enabled is off, but only the controller can serve these or finish deleting them: %s. Remove them first, keep classic.enabled on, or set classic.abandonPools=true." (join ", " .)) }}
  {{- end }}
{{- end }}
{{- end }}
