{{- include "paddock.checkValues" . }}
{{- $classic := .Values.classic }}
{{- $secrets := dict }}
{{- if kindIs "map" $classic.credentials }}
  {{- $_ := set $secrets (include "paddock.credentialsSecret" .) $classic.credentials }}
{{- end }}
{{- if kindIs "map" $classic.network }}
  {{- $network := $classic.network }}
  {{- $_ := set $secrets (include "paddock.networkSecret" .) (dict
    "ca.crt" $network.caBundle
    "http_proxy" $network.httpProxy
    "https_proxy" $network.httpsProxy
    "runner_http_proxy" $network.runnerHttpProxy
    "runner_https_proxy" $network.runnerHttpsProxy
    "no_proxy" ($network.noProxy | default list | join ",")) }}
{{- end }}

{{- range $name, $values := omit $secrets "" }}
{{- $data := dict }}
{{- range $key, $value := $values }}
  {{- /* Printed plainly, a large ID would come out as 1.2e+06. */}}
  {{- if $value }}{{ $_ := set $data $key (kindIs "string" $value | ternary $value (toJson $value) | b64enc) }}{{ end }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ include "paddock.namespace" $ | quote }}
  {{- $annotations := and (eq $name (include "paddock.credentialsSecret" $)) $classic.credentialsAnnotations | default dict }}
  {{- include "paddock.metadata" (dict "root" $ "of" $.Values "annotations" $annotations) | nindent 2 }}
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
