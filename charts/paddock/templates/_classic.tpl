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
