{{- define "propagator.name" -}}
{{ .Release.Name | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "propagator.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/*
What the settings need, as JSON:
  served    the kinds that get labels
  read      the kinds that admission looks up
  listed    the kinds that admission lists
  usesNode  whether a rule copies from the node
*/}}
{{- define "propagator.needs" -}}
{{- $settings := .Values.settings }}
{{- if not (or $settings.propagatedLabels $settings.propagatedAnnotations $settings.rules) }}
  {{- fail "settings need at least one key: --set 'settings.propagatedLabels={cost-center}'" }}
{{- end }}
{{- $table := .Files.Get "kinds.yaml" | fromYaml }}
{{- $known := concat .Values.kinds $table.workloads $table.others }}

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
  {{- $usesNode = or $usesNode (eq (.from | default "") "node") }}
  {{- /* A Service's selector could hold a forged value, so the policy has to see it. */}}
  {{- if and $settings.protectServices (eq (.onHeld | default "") "reject") }}
    {{- $named = append $named "Service" }}
  {{- end }}
{{- end }}

{{- $served := $table.workloads }}
{{- $read := prepend (rest $table.workloads) (dict "group" "" "version" "v1" "kind" "Namespace" "resource" "namespaces") }}
{{- range $name := $named }}
  {{- $found := dict }}
  {{- $isCustom := false }}
  {{- range $known }}
    {{- $isKubernetes := or (not (contains "." .group)) (hasSuffix ".k8s.io" .group) }}
    {{- $fits := or (eq (lower $name) (lower (printf "%s/%s" .group .kind))) (and $isKubernetes (eq (lower $name) (lower .kind))) }}
    {{- if and $fits (not $found) }}
      {{- $found = . }}
      {{- $isCustom = or (not $isKubernetes) (eq .group "sparkoperator.k8s.io") }}
    {{- end }}
  {{- end }}
  {{- if not $found }}
    {{- fail (printf "the settings name the kind %s: add its group, version, kind and resource to the value `kinds`" $name) }}
  {{- end }}
  {{- $served = append $served $found }}
  {{- if $isCustom }}
    {{- $read = append $read $found }}
  {{- end }}
{{- end }}
{{- if $usesNode }}
  {{- $read = concat $read (list (first $table.workloads) (dict "group" "" "version" "v1" "kind" "Node" "resource" "nodes")) }}
{{- end }}
{{- $listed := list }}
{{- if $settings.protectServices }}
  {{- $listed = list (dict "group" "" "version" "v1" "kind" "Service" "resource" "services") }}
{{- end }}
{{- dict "served" (uniq $served) "read" (uniq $read) "listed" $listed "usesNode" $usesNode | toJson }}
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
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .account | quote }}, namespace: {{ .namespace | quote }}}
{{- end }}
