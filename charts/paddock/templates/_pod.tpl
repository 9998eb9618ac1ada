{{/* The pod of any component. Takes `root`, the component as `of`, and its `key`. */}}
{{- define "paddock.pod" -}}
{{- $pod := .of }}
{{- $forHistory := include "paddock.historyParts" . | fromJson }}
{{- $env := $forHistory.env }}
{{- $forMetrics := include "paddock.metricsSecrets" $pod.metrics | fromJson }}
{{- $volumes := concat $forMetrics.volumes $forHistory.volumes }}
{{- $mounts := concat $forMetrics.mounts $forHistory.mounts }}
{{- if has .key (list "controller" "listener") }}
  {{- range $index, $certificate := $pod.keyVault.certificates }}
    {{- $name := printf "key-vault-%d" $index }}
    {{- $volumes = append $volumes (dict "name" $name "secret" (pick $certificate "secretName")) }}
    {{- $mounts = append $mounts (dict "name" $name "mountPath" $certificate.mountPath "readOnly" true) }}
  {{- end }}
  {{- with $pod.keyVault.authorityHost }}
    {{- $env = append $env (dict "name" "AZURE_AUTHORITY_HOST" "value" .) }}
  {{- end }}
{{- end }}
{{- $evictions := and (eq .key "controller") (include "paddock.evictionWebhook" .root) }}
{{- $annotations := deepCopy ($pod.podAnnotations | default dict) }}
{{- if and (eq .key "webhook") $pod.secret }}
  {{- $source := dict "name" (include "paddock.webhookSecret" .root) "key" "github_webhook_secret_token" }}
  {{- $env = append $env (dict "name" "GITHUB_WEBHOOK_SECRET_TOKEN" "valueFrom" (dict "secretKeyRef" $source)) }}
  {{- /* The secret is read at start, so a new one has to replace the pods. */}}
  {{- $_ := set $annotations "paddock.run/secret-revision" (toJson $pod.secret | sha256sum | trunc 6) }}
{{- end }}
{{- if has .key (list "controller" "webhook") }}
  {{- with include "paddock.networkSecret" .root }}
    {{- $volumes = append $volumes (dict "name" "network" "secret" (dict "secretName" .)) }}
    {{- $mounts = append $mounts (dict "name" "network" "mountPath" (include "paddock.networkDir" .) "readOnly" true) }}
  {{- end }}
{{- end -}}
metadata:
  {{- include "paddock.metadata" (dict "root" .root "of" (omit $pod "annotations") "labels" $pod.podLabels "annotations" $annotations) | nindent 2 }}
spec:
  serviceAccountName: {{ $pod.serviceAccount.name | quote }}
  automountServiceAccountToken: true
  enableServiceLinks: false
  terminationGracePeriodSeconds: {{ int $pod.terminationGracePeriodSeconds }}
  {{- $fields := pick $pod "imagePullSecrets" "priorityClassName" "tolerations" "topologySpreadConstraints" "dnsConfig" "hostAliases" }}
  {{- $_ := set $fields "nodeSelector" (include "paddock.textMap" (list $pod.nodeSelector) | fromYaml) }}
  {{- $_ = set $fields "affinity" (include "paddock.affinity" $pod | fromJson) }}
  {{- $_ = set $fields "securityContext" $pod.podSecurityContext }}
  {{- $_ = set $fields "topologySpreadConstraints" ($pod.topologySpreadConstraints | default (include "paddock.spread" $pod | fromYamlArray)) }}
  {{- $_ = set $fields "volumes" (concat $volumes ($pod.volumes | default list)) }}
  {{- include "paddock.unlessEmpty" $fields | nindent 2 }}
  containers:
    - name: {{ .key }}
      image: {{ include "paddock.image" . | quote }}
      imagePullPolicy: {{ $pod.image.pullPolicy }}
      {{- if has .key (list "webhook" "history") }}
      command: [/paddock-{{ .key }}]
      {{- end }}
      args:
        {{- range concat (include "paddock.args" . | fromYamlArray) $forHistory.args ($pod.extraArgs | default list) }}
        - {{ toJson . }}
        {{- end }}
      env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        {{- with concat $env ($pod.env | default list) }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      ports:
        - name: metrics
          containerPort: {{ int $pod.metrics.port }}
        {{- if $pod.metrics.tls.enabled }}
        - name: metrics-tls
          containerPort: {{ int $pod.metrics.tls.port }}
        {{- end }}
        {{- with $forHistory.ports }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- if eq .key "hookd" }}
        - name: hooks
          containerPort: {{ include "paddock.hookdPort" . }}
        {{- else if eq .key "webhook" }}
        - name: http
          containerPort: {{ include "paddock.webhookPort" . }}
        {{- else if $evictions }}
        - name: evictions
          containerPort: {{ include "paddock.evictionPort" .root }}
        {{- end }}
      {{- if $evictions }}
      # It answers until its Services no longer lead here.
      lifecycle:
        preStop:
          sleep: {seconds: {{ div (int $pod.terminationGracePeriodSeconds) 2 | max 1 | min 5 }}}
      {{- end }}
      {{- range $probe, $path := dict "livenessProbe" "/healthz" "readinessProbe" "/readyz" }}
      {{ $probe }}:
        {{- merge (dict) (get $pod $probe | default dict) (dict "httpGet" (dict "path" $path "port" "metrics")) | toYaml | nindent 8 }}
      {{- end }}
      terminationMessagePolicy: FallbackToLogsOnError
      {{- $fields = pick $pod "envFrom" "resources" "securityContext" }}
      {{- $_ = set $fields "volumeMounts" (concat $mounts ($pod.volumeMounts | default list)) }}
      {{- include "paddock.unlessEmpty" $fields | nindent 6 }}
{{- end }}

{{/* Only a preference, so that one node is enough. Takes a component. */}}
{{- define "paddock.spread" -}}
{{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
- topologyKey: {{ . }}
  maxSkew: 1
  whenUnsatisfiable: ScheduleAnyway
  labelSelector: {{ dict "matchLabels" $.selector | toJson }}
  matchLabelKeys: [pod-template-hash]
{{- end }}
{{- end }}

{{/*
A component's affinity, as JSON. The scheduler also applies the preference the other way round, so privileged runners
avoid these pods without a term of their own, which it would have to match against every pod for every runner.
*/}}
{{- define "paddock.affinity" -}}
{{- $affinity := deepCopy (.affinity | default dict) }}
{{- if and (ne (toString .avoidPrivilegedRunners) "false") (not (include "paddock.limitsCrossNamespaceAffinity" .namespace)) }}
  {{- $runners := dict "matchLabels" (dict "paddock.run/privileged" "true") }}
  {{- $term := dict "topologyKey" "kubernetes.io/hostname" "namespaceSelector" dict "labelSelector" $runners }}
  {{- $anti := $affinity.podAntiAffinity | default dict }}
  {{- $preferred := $anti.preferredDuringSchedulingIgnoredDuringExecution | default list }}
  {{- $_ := set $anti "preferredDuringSchedulingIgnoredDuringExecution" (append $preferred (dict "weight" 100 "podAffinityTerm" $term)) }}
  {{- $_ = set $affinity "podAntiAffinity" $anti }}
{{- end }}
{{- toJson $affinity }}
{{- end }}

{{/* Not empty if a quota in this namespace might refuse a pod for that preference. */}}
{{- define "paddock.limitsCrossNamespaceAffinity" -}}
{{- range (lookup "v1" "ResourceQuota" . "").items }}
  {{- if contains "CrossNamespacePodAffinity" (toJson .spec) }}true{{ end }}
{{- end }}
{{- end }}

{{- define "paddock.image" -}}
{{- $image := .of.image }}
{{- list (trimSuffix "/" $image.registry) $image.repository | compact | join "/" }}
{{- print ":" ($image.tag | default .root.Chart.AppVersion | replace "+" "_") }}
{{- with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- define "paddock.args" -}}
- --installation={{ include "paddock.fullname" .root }}
- --log-level={{ .of.logLevel }}
- --log-format={{ .of.logFormat }}
- --http-addr=0.0.0.0:{{ int .of.metrics.port }}
{{- include "paddock.metricsArgs" .of.metrics }}
{{- range .of.watchNamespaces | default list | uniq }}
- --watch-namespace={{ . }}
{{- end }}
{{- if eq .key "controller" }}
- --service-account={{ .of.serviceAccount.name }}
{{- if not .of.watchNamespaces }}
- --runner-namespace-role={{ include "paddock.runnerNamespaceRole" .root }}
{{- end }}
{{- with (include "paddock.components" .root | fromJson).hookd }}
- --hookd-url=http://{{ .name }}.{{ .namespace }}.svc:{{ include "paddock.hookdPort" . }}
{{- end }}
{{- with include "paddock.priorityClassPrefix" .root }}
- --priority-class-prefix={{ . }}
{{- end }}
- --pod-start-deadline={{ .of.podStartDeadline }}
{{- with .of.podFinishDeadline }}
- --pod-finish-deadline={{ . }}
{{- end }}
{{- with include "paddock.evictionWebhook" .root }}
- --eviction-webhook={{ . }}
- --eviction-addr=0.0.0.0:{{ include "paddock.evictionPort" $.root }}
{{- end }}
- --offline-patience={{ .of.offlinePatience }}
- --sweep-interval={{ .of.sweepInterval }}
- --github-give-up-after={{ .of.githubGiveUpAfter }}
{{- with .of.deletedSecretGrace }}
- --deleted-secret-grace={{ . }}
{{- end }}
{{- range .root.Values.githubHosts }}
- {{ print "--github-host=" . | toJson }}
{{- end }}
{{- range .of.keyVault.certificates }}
- {{ print "--vault-certificates=" .secretName "=" .mountPath | toJson }}
{{- end }}
{{- range .root.Values.arcNamespaces }}
- --arc-namespace={{ . }}
{{- end }}
{{- range .of.excludeLabelPropagationPrefixes }}
- {{ print "--exclude-label-propagation-prefix=" . | toJson }}
{{- end }}
{{- if .root.Values.classic.enabled }}
{{ include "paddock.classicArgs" .root }}
{{- end }}
{{- end }}
{{- if eq .key "hookd" }}
- --listen-addr=0.0.0.0:{{ include "paddock.hookdPort" . }}
{{- else if eq .key "webhook" }}
{{- /* The rest of the grace is for the deliveries under way. */}}
{{- $grace := int .of.terminationGracePeriodSeconds }}
- --shutdown-delay-seconds={{ max (sub $grace 10) (div $grace 2) }}
{{ include "paddock.webhookArgs" .root }}
{{- end }}
{{- end }}

{{/* The entries of a map that have a value, as YAML. */}}
{{- define "paddock.unlessEmpty" -}}
{{- $kept := dict }}
{{- range $key, $value := . }}
  {{- if $value }}{{ $_ := set $kept $key $value }}{{ end }}
{{- end }}
{{- if $kept }}{{ toYaml $kept }}{{ end }}
{{- end }}
