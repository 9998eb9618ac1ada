{{- include "paddock.checkValues" . }}
{{- $rules := .Files.Get "files/rules.yaml" | fromYaml }}
{{- $components := include "paddock.components" . | fromJson }}
{{- $watched := .Values.watchNamespaces | default list | uniq }}
{{- $runnerNamespaces := .Values.runnerNamespaces | default list | uniq }}

{{- if $components.controller }}
{{- $runnerRole := dict "root" . "of" $components.controller "name" (include "paddock.runnerNamespaceRole" .) "rules" $rules.runnerNamespace }}

{{- if $watched }}
  {{- /* Plain Roles throughout, so that installing takes no cluster-wide right either. */}}
  {{- range $runnerNamespaces }}
    {{- if not (has . $watched) }}
      {{- fail (printf "runnerNamespaces has %q, which is not watched. Add it to watchNamespaces." .) }}
    {{- end }}
  {{- end }}
  {{- range $watched }}
    {{- include "paddock.grant" (merge (dict "namespace" .) $runnerRole) }}
  {{- end }}
{{- else }}
  {{- include "paddock.role" $runnerRole }}
  {{- range $runnerNamespaces }}
    {{- include "paddock.binding" (merge (dict "namespace" . "roleKind" "ClusterRole") $runnerRole) }}
  {{- end }}
  {{- /* Of use only where the controller may also create RoleBindings, which ARC's scale-set chart allows. */}}
  {{- $bind := include "paddock.bindRule" $runnerRole.name | fromYaml }}
  {{- $_ := set $rules.controller "watched" (append $rules.controller.watched $bind) }}
{{- end }}

{{- if and .Values.classic.enabled .Values.classic.allowKubernetesMode }}
  {{- $name := include "paddock.containerModeRole" . }}
  {{- include "paddock.role" (dict "root" . "of" $components.controller "name" $name "rules" $rules.containerMode) }}
  {{- $bind := include "paddock.bindRule" $name | fromYaml }}
  {{- $_ := set $rules.controller "classic" (concat $rules.controller.classic $rules.controller.kubernetesMode (list $bind)) }}
{{- end }}

{{- with include "paddock.webhookCredentials" . }}
  {{- $read := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list .) "verbs" (list "get") }}
  {{- $_ := set $rules.webhook "internal" (list $read) }}
{{- end }}

{{- /* This Role owns the Secret of scale sets that are still to be removed, which takes its UID. */}}
{{- $ownRole := dict "apiGroups" (list "rbac.authorization.k8s.io") "resources" (list "roles") "resourceNames" (list (print $components.controller.name "-internal")) "verbs" (list "get") }}
{{- $_ := set $rules.controller "internal" (append $rules.controller.internal $ownRole) }}
{{- end }}

{{- range $key, $component := $components }}
  {{- $own := get $rules $key }}
  {{- if and $.Values.classic.enabled $own.classic }}
    {{- $_ := set $own "watched" (concat ($own.watched | default list) $own.classic) }}
  {{- end }}
  {{- range $watched | default (list "") }}
    {{- include "paddock.grant" (dict "root" $ "of" $component "name" $component.name "namespace" . "rules" $own.watched) }}
  {{- end }}
  {{- with $own.internal }}
    {{- include "paddock.grant" (dict "root" $ "of" $component "name" (print $component.name "-internal") "namespace" $component.namespace "rules" .) }}
  {{- end }}
{{- end }}
