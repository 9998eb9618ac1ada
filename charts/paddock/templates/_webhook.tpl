{{/* The webhook server. All of these take the root. */}}

{{- define "paddock.webhookPort" -}}
8000
{{- end }}

{{/* The Secret that deliveries are signed with; empty if there is none. */}}
{{- define "paddock.webhookSecret" -}}
{{- with .Values.webhook.secret }}
{{- kindIs "map" . | ternary (print (include "paddock.fullname" $) "-webhook") . }}
{{- end }}
{{- end }}

{{/* The Secret with which it asks GitHub about runner groups; empty if it does not ask. */}}
{{- define "paddock.webhookCredentials" -}}
{{- if .Values.webhook.useRunnerGroupsVisibility }}{{ include "paddock.credentialsSecret" . }}{{ end }}
{{- end }}

{{- define "paddock.webhookArgs" -}}
{{- if not .Values.classic.enabled }}
  {{- fail "The webhook server scales classic runners, which are turned off. Set classic.enabled too." }}
{{- end }}
{{- if not (or .Values.webhook.secret .Values.webhook.acceptUnsigned) }}
  {{- fail "Without a secret anyone could start runners. Set webhook.secret, or else webhook.acceptUnsigned." }}
{{- end -}}
- --listen-addr=0.0.0.0:{{ include "paddock.webhookPort" . }}
{{- if not .Values.webhook.secret }}
- --accept-unsigned
{{- end }}
{{- include "paddock.githubArgs" . }}
{{- include "paddock.flags" (dict
  "classic-credentials-secret" (include "paddock.webhookCredentials" .)
  "common-runner-labels" .Values.classic.commonRunnerLabels) }}
{{- end }}
