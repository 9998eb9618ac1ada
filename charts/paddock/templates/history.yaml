{{- include "paddock.checkValues" . }}
{{- with (include "paddock.components" . | fromJson).history }}
{{- $reader := dict "root" $ "of" . "name" (print .name "-reader") "namespace" .namespace }}
{{- include "paddock.role" (set $reader "rules" ($.Files.Get "files/rules.yaml" | fromYaml).historyReader) }}
{{- with .readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "paddock.rbacMetadata" $reader }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $reader.name }}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- if not .postgresql.secretName }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .name }}
  namespace: {{ .namespace | quote }}
  {{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
  {{- include "paddock.metadata" (dict "root" $ "of" . "annotations" $keep) | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .storage.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .storage.size | default "10Gi" | quote }}
{{- end }}
{{- if not .standalone }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .name }}
  namespace: {{ .namespace | quote }}
  {{- include "paddock.metadata" (dict "root" $ "of" .) | nindent 2 }}
spec:
  selector:
    {{- toYaml .selector | nindent 4 }}
  ports:
    - name: notes
      port: {{ include "paddock.notesPort" . }}
      targetPort: notes
{{- end }}
{{- end }}
