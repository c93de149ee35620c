{{- define "propagator.name" -}}
{{ .Release.Name | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "propagator.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The namespaces that no policy sees, as JSON. */}}
{{- define "propagator.excluded" -}}
{{ concat .Values.excludedNamespaces (.Values.alsoExcludedNamespaces | default list) (list .Values.policyServer.namespace .Release.Namespace) | uniq | toJson }}
{{- end }}

{{/* Which parts are installed, as JSON: policy, podSecurity and controller. */}}
{{- define "propagator.parts" -}}
{{- $settings := include "propagator.settings" . | fromJson }}
{{- $hasKeys := not (empty (or $settings.propagatedLabels $settings.propagatedAnnotations $settings.rules $settings.namespaceLabels $settings.retired)) }}
{{- $podSecurity := (.Values.podSecurity).enabled | default false }}
{{- $controller := .Values.controller.enabled }}
{{- $policy := and $hasKeys .Values.policy.enabled }}
{{- if and (not $hasKeys) (or $controller (not $podSecurity)) }}
  {{- fail "settings need at least one key: --set 'settings.propagatedLabels={cost-center}'" }}
{{- else if not (or $policy $podSecurity $controller) }}
  {{- fail "with policy.enabled=false nothing is left to install: set controller.enabled=true" }}
{{- end }}
{{- dict "policy" $policy "podSecurity" $podSecurity "controller" $controller | toJson }}
{{- end }}

{{/* The PolicyServer that runs the policies, as JSON: name, serviceAccount, isOurs, and our own one's image. */}}
{{- define "propagator.server" -}}
{{- $release := include "propagator.name" . }}
{{- $own := .Values.ownPolicyServer | default dict }}
{{- /* Kubewarden accepts a longer name, or one with a dot, and then cannot make its Deployment or its Service. */}}
{{- $name := $release }}
{{- if or (gt (len $name) 38) (contains "." $name) }}
  {{- $name = printf "%s-%s" ($name | replace "." "-" | trunc 29) (sha256sum .Release.Name | trunc 8) }}
{{- end }}
{{- $image := $own.image }}
{{- range list .Values.policyServer.name $name }}
  {{- if not $image }}
    {{- $image = include "propagator.installed" (dict "root" $ "kind" "PolicyServer" "name" .) | fromJson | dig "spec" "image" "" }}
  {{- end }}
{{- end }}
{{- $isOurs := $own.enabled }}
{{- if kindIs "invalid" $isOurs }}
  {{- $isOurs = not (empty $image) }}
  {{- /* Kubewarden cannot move a policy. */}}
  {{- range list $release (printf "%s-pod-security" $release) }}
    {{- $policy := include "propagator.installed" (dict "root" $ "kind" "ClusterAdmissionPolicy" "name" .) | fromJson }}
    {{- if eq (dig "spec" "policyServer" "" $policy) $.Values.policyServer.name }}
      {{- $isOurs = false }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if $isOurs }}
  {{- dict "name" $name "serviceAccount" (printf "%s-policy-server" $release) "isOurs" true "image" $image | toJson }}
{{- else }}
  {{- pick .Values.policyServer "name" "serviceAccount" | toJson }}
{{- end }}
{{- end }}

{{/* An object of Kubewarden's in the cluster, as JSON. Takes root, kind and name. It is {} without a cluster. */}}
{{- define "propagator.installed" -}}
{{- if .root.Capabilities.APIVersions.Has (printf "policies.kubewarden.io/v1/%s" .kind) }}
  {{- lookup "policies.kubewarden.io/v1" .kind "" .name | toJson }}
{{- else }}
  {{- dict | toJson }}
{{- end }}
{{- end }}

{{- define "propagator.controllerMetadata" -}}
name: {{ include "propagator.name" . }}-controller
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "propagator.labels" . | nindent 2 }}
{{- end }}

{{/*
What the settings need, as JSON:
  served    the kinds that get labels
  absent    those of them that the cluster is known not to have in that version
  read      the kinds that admission looks up
  listed    the kinds that admission lists
  usesNode  whether a rule copies from the node
*/}}
{{- define "propagator.needs" -}}
{{- $settings := include "propagator.settings" . | fromJson }}
{{- $table := .Files.Get "kinds.yaml" | fromYaml }}
{{- $known := list .Values.kinds $table.workloads $table.others }}

{{- $named := list }}
{{- $usesNode := false }}
{{- range $settings.customKinds }}
  {{- $named = append $named (printf "%s/%s" .group .kind) }}
{{- end }}
{{- range $settings.rules }}
  {{- range dig "match" "kinds" list . }}
    {{- if ne (lower .) "workloads" }}
      {{- $named = append $named . }}
    {{- end }}
  {{- end }}
  {{- if eq (.from | default "") "parent" }}
    {{- $named = append $named "Namespace" }}
  {{- else if and (.match).serviceTypes (not (.match).kinds) (ne (.from | default "") "service") }}
    {{- $named = append $named "Service" }}
  {{- end }}
  {{- $usesNode = or $usesNode (eq (.from | default "") "node") }}
  {{- /* Their selectors could hold a forged value, so the policy has to see them. */}}
  {{- if eq (.onHeld | default "") "reject" }}
    {{- $named = concat $named (list "Service" "NetworkPolicy" "PodDisruptionBudget") }}
  {{- end }}
{{- end }}
{{- if $settings.namespaceLabels }}
  {{- $named = append $named "Namespace" }}
{{- end }}

{{- $served := $table.workloads }}
{{- $read := prepend (rest $table.workloads) (dict "group" "" "version" "v1" "kind" "Namespace" "resource" "namespaces") }}
{{- range $name := $named }}
  {{- /* A grant is for one version, so every row of the kind counts. The user's rows replace ours. */}}
  {{- $found := list }}
  {{- range $rows := $known }}
    {{- if not $found }}
      {{- range $rows }}
        {{- $isKubernetes := or (not (contains "." .group)) (hasSuffix ".k8s.io" .group) }}
        {{- if or (eq (lower $name) (lower (printf "%s/%s" .group .kind))) (and $isKubernetes (eq (lower $name) (lower .kind))) }}
          {{- $found = append $found . }}
          {{- if or (not $isKubernetes) (eq .group "sparkoperator.k8s.io") }}
            {{- $read = append $read . }}
          {{- end }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- if not $found }}
    {{- range $table.unreachable }}
      {{- if eq (lower .) (lower (base $name)) }}
        {{- fail (printf "a rule can never reach a %s, which has no namespace. Remove it from match.kinds" .) }}
      {{- end }}
    {{- end }}
    {{- fail (printf "the settings name the kind %s: add its group, version, kind and resource to the value `kinds`" $name) }}
  {{- end }}
  {{- $served = concat $served $found }}
{{- end }}
{{- if $usesNode }}
  {{- $read = concat $read (list (first $table.workloads) (dict "group" "" "version" "v1" "kind" "Node" "resource" "nodes")) }}
{{- end }}
{{- $listed := list
  (dict "group" "" "version" "v1" "kind" "Service" "resource" "services")
  (dict "group" "networking.k8s.io" "version" "v1" "kind" "NetworkPolicy" "resource" "networkpolicies")
  (dict "group" "policy" "version" "v1" "kind" "PodDisruptionBudget" "resource" "poddisruptionbudgets") }}
{{- $absent := list }}
{{- /* Only a cluster or Argo CD supplies the list of kinds. */}}
{{- if .Capabilities.APIVersions.Has "apps/v1/Deployment" }}
  {{- range uniq $served }}
    {{- if and (contains "." .group) (not ($.Capabilities.APIVersions.Has (printf "%s/%s/%s" .group .version .kind))) }}
      {{- $absent = append $absent . }}
    {{- end }}
  {{- end }}
{{- end }}
{{- dict "served" (uniq $served) "absent" $absent "read" (uniq $read) "listed" $listed "usesNode" $usesNode | toJson }}
{{- end }}

{{/*
Helm deletes roles and accounts before custom kinds, and a policy that has lost them refuses every Pod
until its webhook is gone. Helm 4 waits for no deletion unless it is asked to. So these stay behind.
*/}}
{{- define "propagator.outlivesThePolicy" -}}
labels: {{- include "propagator.labels" . | nindent 2 }}
annotations: {helm.sh/resource-policy: keep}
{{- end }}

{{/* Binds the role of the same kind and name to a service account. */}}
{{- define "propagator.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  name: {{ .name }}
  {{- if eq .kind "Role" }}
  namespace: {{ .namespace | quote }}
  {{- end }}
  {{- with .metadata }}{{ nindent 2 . }}{{ end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .account | quote }}, namespace: {{ .namespace | quote }}}
{{- end }}
