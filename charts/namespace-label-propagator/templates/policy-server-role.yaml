{{- $name := printf "%s-reader" (include "propagator.name" .) }}
{{- $needs := include "propagator.needs" . | fromJson }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "propagator.labels" . | nindent 4 }}
rules:
  {{- range $needs.read }}
  - {apiGroups: [{{ quote .group }}], resources: [{{ quote .resource }}], verbs: [get]}
  {{- end }}
  {{- range $needs.listed }}
  - {apiGroups: [{{ quote .group }}], resources: [{{ quote .resource }}], verbs: [list, watch]}
  {{- end }}
---
{{ include "propagator.binding" (dict "kind" "ClusterRole" "name" $name "account" .Values.policyServer.serviceAccount "namespace" .Values.policyServer.namespace) }}
