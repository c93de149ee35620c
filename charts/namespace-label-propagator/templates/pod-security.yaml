{{- if (include "propagator.parts" . | fromJson).podSecurity }}
{{- $values := .Values.podSecurity }}
{{- $module := required "set `podSecurity.module` to where you pushed annotated-pod-security.wasm" $values.module }}
{{ include "propagator.policyHead" (dict "root" . "name" (printf "%s-pod-security" (include "propagator.name" .)) "module" $module "mode" ($values.mode | default "protect")) }}
  rules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    {{- /* The audit scanner skips a whole policy for a subresource, unless its rule has a wildcard. */}}
    - {apiGroups: [""], apiVersions: ["*"], resources: [pods/ephemeralcontainers], operations: [UPDATE]}
  contextAwareResources:
    - {apiVersion: v1, kind: Namespace}
  settings: {{- include "propagator.podSecuritySettings" . | nindent 4 }}
{{- end }}
