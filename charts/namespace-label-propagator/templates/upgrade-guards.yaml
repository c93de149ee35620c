{{- /* Helm renders this file first. With --reuse-values, it puts the old chart's defaults in place of ours. */}}
{{- range list "policy" "failurePolicy" "timeoutSeconds" "backgroundAudit" "ownPolicyServer" "tenants" "podSecurity" }}
  {{- if not (hasKey $.Values .) }}
    {{- fail (printf "the value %s is empty or missing. Give it a value, or leave it out. If you passed --reuse-values, pass --reset-then-reuse-values in its place" .) }}
  {{- end }}
{{- end }}
{{- /* Refuses an upgrade that would stop Pods from starting, before Helm has changed anything. */}}
{{- if .Release.IsUpgrade }}
{{- $name := include "propagator.name" . }}
{{- $server := include "propagator.server" . | fromJson }}
{{- $parts := include "propagator.parts" . | fromJson }}
{{- $securityName := printf "%s-pod-security" $name }}
{{- range $policyName, $stays := dict $name $parts.policy $securityName $parts.podSecurity }}
  {{- $installed := include "propagator.installed" (dict "root" $ "kind" "ClusterAdmissionPolicy" "name" $policyName) | fromJson }}
  {{- if eq (dig "metadata" "labels" "app.kubernetes.io/instance" "" $installed) $.Release.Name }}
    {{- if and (eq $policyName $securityName) (kindIs "invalid" $.Values.podSecurity.enabled) }}
      {{- fail (printf "these values say nothing of podSecurity, so the upgrade would delete the policy %s, and restricted namespaces might refuse their Pods. To keep it, add podSecurity to your values file. To remove it, run `kubectl propagate security -A --fail-on dependent`, and then set podSecurity.enabled=false" $policyName) }}
    {{- end }}
    {{- $mode := ternary $.Values.podSecurity.mode $.Values.mode (eq $policyName $securityName) }}
    {{- if and $stays (eq $mode "monitor") (eq (dig "spec" "mode" "protect" $installed) "protect") }}
      {{- fail (printf "the policy %s protects, and Kubewarden cannot take it back to monitor. Run `kubectl delete clusteradmissionpolicy %s`, and upgrade again" $policyName $policyName) }}
    {{- end }}
    {{- /* Kubewarden would refuse the move only after the old server had lost its role. */}}
    {{- $formerServer := dig "spec" "policyServer" "default" $installed }}
    {{- if and $stays (ne $formerServer $server.name) }}
      {{- fail (printf "the policy %s runs on the PolicyServer %s, and Kubewarden cannot move it to %s. Run `kubectl delete clusteradmissionpolicies -l app.kubernetes.io/instance=%s`, and upgrade again" $policyName $formerServer $server.name $.Release.Name) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
