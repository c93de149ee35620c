{{- /*
Helm deletes roles before custom kinds, and a policy that has lost its role refuses every Pod. So the
policies must go first. Helm deletes whatever has a hook's name before it makes the hook, and waits
until that is gone. These hooks name no PolicyServer that exists, so they never run.

They are left out without a cluster: whoever applies the output of `helm template` would get them.
*/}}
{{- if .Capabilities.APIVersions.Has "policies.kubewarden.io/v1/ClusterAdmissionPolicy" }}
{{- if lookup "v1" "Namespace" "" .Values.policyServer.namespace }}
{{- $name := include "propagator.name" . }}
{{- $parts := include "propagator.parts" . | fromJson }}
{{- range $policy, $isInstalled := dict $name $parts.policy (printf "%s-pod-security" $name) $parts.podSecurity }}
{{- if $isInstalled }}
---
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: {{ quote $policy }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  module: uninstalled
  policyServer: uninstalled
  mutating: false
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
{{- end }}
{{- end }}
{{- end }}
{{- end }}
