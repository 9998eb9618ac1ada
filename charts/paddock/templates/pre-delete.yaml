{{- include "paddock.checkValues" . }}
{{- if not .Values.history.standalone }}
{{- $hook := include "paddock.preDelete" . | fromJson }}
{{- $annotations := dict
  "helm.sh/hook" "pre-delete"
  "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded"
  "helm.sh/hook-output-log-policy" "hook-failed" }}
{{- /* A mesh's sidecar would keep the pod from ending. */}}
{{- $podLabels := merge (dict "sidecar.istio.io/inject" "false") ($hook.podLabels | default dict) }}
{{- $podAnnotations := merge (dict "linkerd.io/inject" "disabled") ($hook.podAnnotations | default dict) -}}
# Refuses an uninstall while pools exist.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $hook.name }}
  namespace: {{ $hook.namespace | quote }}
  {{- include "paddock.metadata" (dict "root" . "of" $hook "annotations" $annotations) | nindent 2 }}
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 90
  # A refusal's log stays readable for that long.
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      {{- include "paddock.metadata" (dict "root" . "of" (omit $hook "annotations") "labels" $podLabels "annotations" $podAnnotations) | nindent 6 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $hook.serviceAccount.name | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      {{- $fields := pick $hook "imagePullSecrets" "priorityClassName" "tolerations" "dnsConfig" "hostAliases" }}
      {{- $_ := set $fields "nodeSelector" (include "paddock.textMap" (list $hook.nodeSelector) | fromYaml) }}
      {{- /* Anti-affinity that spreads the replicas could leave no node for this pod. */}}
      {{- $_ = set $fields "affinity" (omit ($hook.affinity | default dict) "podAntiAffinity") }}
      {{- $_ = set $fields "securityContext" $hook.podSecurityContext }}
      {{- include "paddock.unlessEmpty" $fields | nindent 6 }}
      containers:
        - name: pre-delete
          image: {{ include "paddock.image" (dict "root" . "of" $hook) | quote }}
          imagePullPolicy: {{ $hook.image.pullPolicy }}
          args:
            - pre-delete
            - --release={{ .Release.Name }}
            - --release-namespace={{ .Release.Namespace }}
            - --revision={{ .Release.Revision }}
            {{- range include "paddock.servedNamespaces" . | fromJsonArray }}
            - --watch-namespace={{ . }}
            {{- end }}
            {{- if .Values.classic.enabled }}
            - --classic
            {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- include "paddock.unlessEmpty" (pick $hook "env" "envFrom" "resources" "securityContext") | nindent 10 }}
{{- end }}
