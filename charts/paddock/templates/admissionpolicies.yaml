{{- include "paddock.checkValues" . }}
{{- $enabled := (.Values.admissionPolicies).enabled }}
{{- if kindIs "bool" $enabled | ternary $enabled (not .Values.watchNamespaces) }}
{{- $controller := (include "paddock.components" . | fromJson).controller }}
{{- $user := printf "system:serviceaccount:%s:%s" $controller.namespace $controller.serviceAccount.name }}
{{- $served := include "paddock.servedNamespaces" . | fromJsonArray }}
{{- $history := (include "paddock.components" . | fromJson).history | default dict }}
{{- range $key, $policy := .Files.Get "files/admission.yaml" | replace "HISTORY" (print $history.name "-" | trunc 58) | fromYaml }}
{{- if or $history (not $policy.forHistory) }}
{{- $name := print (include "paddock.fullname" $) "-" $key }}
{{- /* Teams' releases may have the same name. */}}
{{- if $.Values.watchNamespaces }}
  {{- $name = print $name "." (include "paddock.namespace" $) }}
{{- end }}
{{- $spec := omit $policy "actions" "classicRule" "forController" "forHistory" }}
{{- if and $.Values.classic.enabled $policy.classicRule }}
  {{- $_ := set $spec.matchConstraints "resourceRules" (append $spec.matchConstraints.resourceRules $policy.classicRule) }}
{{- end }}
{{- $_ := set $spec "failurePolicy" "Ignore" }}
{{- $who := dict "name" "not-paddock" "expression" (printf "request.userInfo.username != '%s'" $user) }}
{{- if $policy.forController }}
  {{- $who = dict "name" "paddock" "expression" (printf "request.userInfo.username == '%s'" $user) }}
{{- end }}
{{- $_ = set $spec "matchConditions" (prepend $spec.matchConditions $who) }}
{{- with ($policy.forHistory | default false | ternary (list $history.namespace) $served) }}
  {{- $selector := dict "matchExpressions" (list (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" .)) }}
  {{- $_ = set $spec.matchConstraints "namespaceSelector" $selector }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  {{- include "paddock.metadata" (dict "root" $ "of" $.Values) | nindent 2 }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- range $policy.actions | default (list "Deny") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}{{ if ne . "Deny" }}-{{ lower . }}{{ end }}
  {{- include "paddock.metadata" (dict "root" $ "of" $.Values) | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [{{ . }}]
  {{- if $policy.paramKind }}
  # Each one in the request's namespace.
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
