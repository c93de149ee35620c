{{- $parts := include "propagator.parts" . | fromJson }}
{{- $server := include "propagator.server" . | fromJson }}
{{- if and $server.isOurs (or $parts.policy $parts.podSecurity) }}
{{- $own := .Values.ownPolicyServer | default dict }}
{{- $shared := include "propagator.installed" (dict "root" . "kind" "PolicyServer" "name" .Values.policyServer.name) | fromJson | dig "spec" dict }}
{{- if not $server.image }}
  {{- fail (printf "there is no PolicyServer %s to take the image from: set ownPolicyServer.image to the policy server of your Kubewarden version" .Values.policyServer.name) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $server.serviceAccount }}
  namespace: {{ .Values.policyServer.namespace | quote }}
  {{- include "propagator.outlivesThePolicy" . | nindent 2 }}
---
apiVersion: policies.kubewarden.io/v1
kind: PolicyServer
metadata:
  name: {{ $server.name | quote }}
  labels: {{- include "propagator.labels" . | nindent 4 }}
spec:
  image: {{ quote $server.image }}
  serviceAccountName: {{ $server.serviceAccount }}
  replicas: {{ $own.replicas }}
  maxUnavailable: {{ $own.maxUnavailable | toJson }}
  {{- /* A module must not escape the cluster's signature check by getting a server of its own. */}}
  {{- range $field := list "imagePullSecret" "sourceAuthorities" "insecureSources" "verificationConfig" "sigstoreTrustConfig" "securityContexts" }}
    {{- with get $own $field | default (get $shared $field) }}
  {{ $field }}: {{ toJson . }}
    {{- end }}
  {{- end }}
  {{- range $field := list "requests" "limits" "tolerations" "priorityClassName" "affinity" "env" "labels" "annotations" "webhookPort" "readinessProbePort" "metricsPort" }}
    {{- with get $own $field }}
  {{ $field }}: {{ toJson . }}
    {{- end }}
  {{- end }}
  {{- if not $own.affinity }}
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          podAffinityTerm:
            topologyKey: kubernetes.io/hostname
            labelSelector: {matchLabels: {kubewarden/policy-server: {{ quote $server.name }}}}
  {{- end }}
{{- end }}
