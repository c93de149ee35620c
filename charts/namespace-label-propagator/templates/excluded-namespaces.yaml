{{- /*
Nothing in an excluded namespace is judged, so a tenant who made one could bill any team. The API server
checks this by itself, so it holds, and locks nobody out, while the policy server is down.
*/}}
{{- $settings := include "propagator.settings" . | fromJson }}
{{- if and $settings.namespaceLabels (include "propagator.parts" . | fromJson).policy }}
{{- $name := printf "%s-excluded-namespaces" (include "propagator.name" .) }}
{{- $keys := list }}
{{- $trusted := concat (list "system:apiserver") ($settings.trustedUsers | default list) }}
{{- range $settings.namespaceLabels }}
  {{- $keys = append $keys .key }}
  {{- $trusted = concat $trusted (.changedBy | default list) }}
{{- end }}
{{- $patterns := list }}
{{- range $trusted }}
  {{- $patterns = append $patterns (regexQuoteMeta . | replace "\\*" ".*") }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "propagator.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [CREATE, UPDATE]
        resourceNames: {{ include "propagator.excluded" . }}
  variables:
    - name: keepsTheLabels
      expression: >-
        oldObject != null && {{ toJson $keys }}.all(key, object.metadata.labels[?key] == oldObject.metadata.labels[?key])
    - name: isTrusted
      expression: >-
        (request.userInfo.groups + [request.userInfo.username]).exists(name, name.matches({{ printf "^(%s)$" (join "|" $patterns) | toJson }}))
    - name: runsInAnExcludedNamespace
      expression: >-
        {{ include "propagator.excluded" . }}.exists(name, request.userInfo.username.startsWith('system:serviceaccount:' + name + ':'))
    - name: mayEditThePolicy
      expression: authorizer.group('policies.kubewarden.io').resource('clusteradmissionpolicies').check('update').allowed()
  validations:
    - expression: variables.keepsTheLabels || variables.isTrusted || variables.runsInAnExcludedNamespace || variables.mayEditThePolicy
      message: the label policy leaves this namespace out, so only the platform may create or relabel it. Choose another name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "propagator.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [{{ ternary "Warn" "Deny" (eq .Values.mode "monitor") }}]
{{- end }}
