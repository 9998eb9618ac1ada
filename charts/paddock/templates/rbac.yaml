{{- $rules := .Files.Get "files/rules.yaml" | fromYaml }}
{{- $components := include "paddock.components" . | fromJson }}
{{- $watched := .Values.watchNamespaces | default list | uniq }}
{{- $runnerNamespaces := .Values.runnerNamespaces | default list | uniq }}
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
  {{- $bind := dict "apiGroups" (list "rbac.authorization.k8s.io") "resources" (list "clusterroles") "resourceNames" (list $runnerRole.name) "verbs" (list "bind") }}
  {{- $_ := set $rules.controller "watched" (append $rules.controller.watched $bind) }}
{{- end }}

{{- range $key, $component := $components }}
  {{- $own := get $rules $key }}
  {{- range $watched | default (list "") }}
    {{- include "paddock.grant" (dict "root" $ "of" $component "name" $component.name "namespace" . "rules" $own.watched) }}
  {{- end }}
  {{- with $own.internal }}
    {{- include "paddock.grant" (dict "root" $ "of" $component "name" (print $component.name "-internal") "namespace" $component.namespace "rules" .) }}
  {{- end }}
{{- end }}
