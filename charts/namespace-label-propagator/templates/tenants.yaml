{{- if (.Values.tenants).enabled }}
{{- $name := include "propagator.name" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view-reports
  labels:
    {{- include "propagator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [openreports.io], resources: [reports], verbs: [get, list, watch]}
{{- if and .Values.tenants.groups (include "propagator.parts" . | fromJson).policy }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view-policy
  labels: {{- include "propagator.labels" . | nindent 4 }}
rules:
  - {apiGroups: [policies.kubewarden.io], resources: [clusteradmissionpolicies], resourceNames: [{{ quote $name }}], verbs: [get, list, watch]}
---
{{- /* The policy is cluster-wide, so a role that is bound in a namespace cannot reach it. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-view-policy
  labels: {{- include "propagator.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-view-policy}
subjects:
  {{- range .Values.tenants.groups }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
  {{- end }}
{{- end }}
{{- end }}
