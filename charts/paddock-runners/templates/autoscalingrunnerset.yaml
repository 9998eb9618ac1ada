{{- include "runners.checkValues" . }}
{{- include "runners.refuseToAdopt" . }}
{{- include "runners.refuseInlineCredential" . }}
{{- include "runners.refuseToStop" . }}
{{- $annotations := merge (include "runners.cleanupAnnotations" . | fromYaml) (include "runners.credentialAnnotations" . | fromJson) }}
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata:
  {{- include "runners.metadata" (dict "root" . "object" "autoscalingRunnerSet" "component" "autoscaling-runner-set" "annotations" $annotations) | nindent 2 }}
spec:
  githubConfigUrl: {{ include "runners.configUrl" . | toJson }}
  githubConfigSecret: {{ include "runners.configSecret" . | toJson }}
  {{- if or (include "runners.word" .Values.runnerScaleSetName) (include "runners.word" .Values.fullnameOverride) }}
  runnerScaleSetName: {{ include "runners.scaleSet" . | toJson }}
  {{- end }}
  {{- with include "runners.word" .Values.runnerGroup }}
  runnerGroup: {{ toJson . }}
  {{- end }}
  {{- with include "runners.scaleSetLabels" . }}
  runnerScaleSetLabels:
    {{- trim . | nindent 4 }}
  {{- end }}
  {{- range $field, $limit := include "runners.limits" . | fromJson }}
  {{ $field }}: {{ int $limit }}
  {{- end }}
  {{- with .Values.proxy }}
  proxy:
    {{- include "runners.proxy" (dict "proxy" . "path" "proxy") | nindent 4 }}
  {{- end }}
  {{- if (.Values.githubServerTLS).certificateFrom }}
  githubServerTLS:
    certificateFrom:
      configMapKeyRef:
        {{- include "runners.certificate" .Values.githubServerTLS | trim | nindent 8 }}
  {{- end }}
  {{- if (.Values.keyVault).type }}
  vaultConfig:
    {{- include "runners.vault" .Values.keyVault | nindent 4 }}
  {{- end }}
  {{- range $field := list "listenerMetrics" "listenerTemplate" }}
  {{- with get $.Values $field }}
  {{ $field }}:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  {{- $madeByController := list "autoscalingListener" "listenerServiceAccount" "listenerRole" "listenerRoleBinding" "listenerConfigSecret" "ephemeralRunnerSet" "ephemeralRunner" "ephemeralRunnerConfigSecret" }}
  {{- range $object, $meta := .Values.resourceMeta }}
  {{- if and $meta (has $object $madeByController) }}
  {{ $object }}{{ if ne $object "autoscalingListener" }}Metadata{{ end }}:
    {{- include "runners.meta" $meta | fromJson | toYaml | nindent 4 }}
  {{- end }}
  {{- end }}
  template:
    {{- include "runners.podTemplate" . | fromJson | toYaml | nindent 4 }}
