{{/* A value as the text that was typed. Printed plainly, a large number would come out as 1.2e+06. */}}
{{- define "runners.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end }}
{{- end }}

{{/* The same without surrounding whitespace, for names and URLs. */}}
{{- define "runners.word" -}}
{{- include "runners.text" . | trim }}
{{- end }}

{{/* A list of maps merged into one whose values are text, as JSON. Later maps win. */}}
{{- define "runners.textMap" -}}
{{- $merged := dict }}
{{- range . }}
  {{- range $key, $value := . }}
    {{- $_ := set $merged $key (include "runners.text" $value) }}
  {{- end }}
{{- end }}
{{- toJson $merged }}
{{- end }}

{{/* The entries of a map that have a value, as JSON. */}}
{{- define "runners.unlessEmpty" -}}
{{- $kept := dict }}
{{- range $key, $value := . }}
  {{- if $value }}{{ $_ := set $kept $key $value }}{{ end }}
{{- end }}
{{- toJson $kept }}
{{- end }}
