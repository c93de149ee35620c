{{- $parts := include "propagator.parts" . | fromJson }}
{{- if or $parts.policy $parts.podSecurity }}
{{- $name := printf "%s-reader" (include "propagator.name" .) }}
{{- $needs := include "propagator.needs" . | fromJson }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  {{- include "propagator.outlivesThePolicy" . | nindent 2 }}
rules:
  {{- /* The first kind is Namespace, which is all that the Pod security module reads. */}}
  {{- range ternary $needs.read (slice $needs.read 0 1) $parts.policy }}
  - {apiGroups: [{{ quote .group }}], resources: [{{ quote .resource }}], verbs: [get]}
  {{- end }}
  {{- range ternary $needs.listed list $parts.policy }}
  - {apiGroups: [{{ quote .group }}], resources: [{{ quote .resource }}], verbs: [get, list, watch]}
  {{- end }}
---
{{ include "propagator.binding" (dict "kind" "ClusterRole" "name" $name "metadata" (include "propagator.outlivesThePolicy" .) "account" (include "propagator.server" . | fromJson).serviceAccount "namespace" .Values.policyServer.namespace) }}
{{- end }}
