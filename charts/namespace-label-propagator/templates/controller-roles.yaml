{{- if .Values.controller.enabled }}
{{- $policy := include "propagator.name" . }}
{{- $name := printf "%s-controller" $policy }}
{{- $needs := include "propagator.needs" . | fromJson }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "propagator.controllerMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "propagator.labels" . | nindent 4 }}
rules:
  {{- range $needs.served }}
  - {apiGroups: [{{ quote .group }}], resources: [{{ quote .resource }}], verbs: [get, list, watch, patch]}
  {{- end }}
  - {apiGroups: [""], resources: [namespaces{{ if $needs.usesNode }}, nodes{{ end }}], verbs: [get, list, watch]}
  # What selects Pods, so that no change takes one out of it.
  - {apiGroups: [""], resources: [services], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  {{- if (include "propagator.parts" . | fromJson).policy }}
  - {apiGroups: [policies.kubewarden.io], resources: [clusteradmissionpolicies], resourceNames: [{{ quote $policy }}], verbs: [list, watch]}
  {{- end }}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  {{- if .Values.controller.allocateBy }}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
  {{- end }}
  {{- if .Values.controller.reports }}
  - {apiGroups: [openreports.io], resources: [reports], verbs: [create]}
  - {apiGroups: [openreports.io], resources: [reports], resourceNames: [{{ quote $policy }}], verbs: [list, patch, delete]}
  {{- end }}
---
{{ include "propagator.binding" (dict "kind" "ClusterRole" "name" $name "account" $name "namespace" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "propagator.controllerMetadata" . | nindent 2 }}
rules:
  # RBAC cannot limit a creation to one name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, patch]}
---
{{ include "propagator.binding" (dict "kind" "Role" "name" $name "account" $name "namespace" .Release.Namespace) }}
{{- end }}
