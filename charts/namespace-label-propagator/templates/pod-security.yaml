{{- if (include "propagator.parts" . | fromJson).podSecurity }}
{{- $values := .Values.podSecurity }}
{{- $module := required "set `podSecurity.module` to where you pushed annotated-pod-security.wasm" $values.module }}
{{ include "propagator.policyHead" (dict "root" . "name" (printf "%s-pod-security" (include "propagator.name" .)) "module" $module "mode" $values.mode) }}
  rules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
    {{- /* The audit scanner skips a whole policy for a subresource, unless its rule has a wildcard. */}}
    - {apiGroups: [""], apiVersions: ["*"], resources: [pods/ephemeralcontainers], operations: [UPDATE]}
  {{- /*
  The API server refuses an update of a securityContext, unless the module puts the stored values back.
  All other updates, such as the removal of a finalizer, must not wait for the policy server.
  */}}
  matchConditions:
    - name: creates-or-changes-a-security-context
      expression: >-
        request.operation != 'UPDATE'
        || (has(request.subResource) && request.subResource != '')
        || object.spec.?securityContext != oldObject.spec.?securityContext
        || ['initContainers', 'containers'].exists(key,
        object.spec[?key].orValue([]).map(container, container.?securityContext)
        != oldObject.spec[?key].orValue([]).map(container, container.?securityContext))
  contextAwareResources:
    - {apiVersion: v1, kind: Namespace}
  settings: {{- include "propagator.podSecuritySettings" . | nindent 4 }}
{{- end }}
