{{/* The start of a ClusterAdmissionPolicy. Takes root, name, module and mode, and forNodes for the policy that serves those. */}}
{{- define "propagator.policyHead" -}}
{{- $values := .root.Values -}}
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: {{ quote .name }}
  labels: {{- include "propagator.labels" .root | nindent 4 }}
    {{- if .forNodes }}
    app.kubernetes.io/component: node-labels
    {{- end }}
spec:
  module: {{ quote .module }}
  policyServer: {{ (include "propagator.server" .root | fromJson).name | quote }}
  mode: {{ .mode }}
  {{- /* Even for action: validate. When this flips, Kubewarden leaves the old webhook behind. */}}
  mutating: true
  {{- if .forNodes }}
  {{- /* The policy server needs a Node to run on, and a kubelet waits only 10 s for an answer. */}}
  failurePolicy: Ignore
  timeoutSeconds: 3
  timeoutEvalSeconds: 3
  {{- else }}
  failurePolicy: {{ $values.failurePolicy }}
  {{- $timeout := $values.timeoutSeconds | int }}
  timeoutSeconds: {{ $timeout }}
  {{- $evaluation := $values.timeoutEvalSeconds | default $timeout | int }}
  {{- if gt $evaluation $timeout }}
    {{- fail (printf "timeoutEvalSeconds is %d, but the API server waits only %d s: raise timeoutSeconds" $evaluation $timeout) }}
  {{- end }}
  {{- /* An evaluation that runs out of time is a denial, which Ignore does not rescue. Kubewarden's least is 2. */}}
  {{- if gt $timeout 1 }}
  timeoutEvalSeconds: {{ ternary $timeout $evaluation (eq $values.failurePolicy "Ignore") }}
  {{- end }}
  {{- end }}
  backgroundAudit: {{ $values.backgroundAudit }}
  {{- with $values.objectSelector }}
  objectSelector: {{ toJson . }}
  {{- end }}
  namespaceSelector:
    {{- /* Kubewarden drops matchLabels here. */}}
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ include "propagator.excluded" .root }}}
      {{- range $values.namespaceExpressions }}
      - {{ toJson . }}
      {{- end }}
{{- end }}

{{/* The label policy. Without Kubewarden, the controller reads the same from a ConfigMap. */}}
{{- define "propagator.policy" -}}
{{- $needs := include "propagator.needs" . | fromJson }}
{{- /* The audit scanner skips a whole policy that names a missing version. The controller alone waits for such a kind. */}}
{{- $leftOut := ternary $needs.absent list (include "propagator.parts" . | fromJson).policy -}}
{{ include "propagator.policyHead" (dict "root" . "name" (include "propagator.name" .) "module" .Values.module "mode" .Values.mode) }}
  rules:
    {{- range $needs.served }}
    {{- if and (or .group (ne .resource "nodes")) (not (has . $leftOut)) }}
    - {apiGroups: [{{ quote .group }}], apiVersions: [{{ quote .version }}], resources: [{{ quote .resource }}], operations: [CREATE, UPDATE]}
    {{- end }}
    {{- end }}
    {{- if $needs.usesNode }}
    {{- /* The audit scanner skips a whole policy for a subresource, unless its rule has a wildcard. */}}
    - {apiGroups: [""], apiVersions: ["*"], resources: [pods/binding], operations: [CREATE]}
    {{- end }}
  contextAwareResources:
    {{- range concat $needs.read $needs.listed | uniq }}
    - {apiVersion: {{ printf "%s/%s" .group .version | trimPrefix "/" | quote }}, kind: {{ quote .kind }}}
    {{- end }}
  settings: {{- include "propagator.storedSettings" (include "propagator.settings" . | fromJson) | nindent 4 }}
{{- end }}

{{/* A policy that fails open, with the rules for Nodes. It is empty if there are none. */}}
{{- define "propagator.nodePolicy" -}}
{{- $settings := include "propagator.settings" . | fromJson }}
{{- $rules := list }}
{{- range $rule := $settings.rules }}
  {{- $isForNodes := false }}
  {{- range (.match).kinds }}
    {{- $isForNodes = or $isForNodes (eq (lower . | trimPrefix "/") "node") }}
  {{- end }}
  {{- if $isForNodes }}
    {{- $rules = append $rules $rule }}
  {{- end }}
{{- end }}
{{- if $rules }}
{{- $forNodes := omit $settings "propagatedLabels" "propagatedAnnotations" "tables" "namespaceLabels" "parentLabel" }}
{{- include "propagator.policyHead" (dict "root" . "name" (printf "%s-nodes" (include "propagator.name" .)) "module" .Values.module "mode" .Values.mode "forNodes" true) }}
  rules:
    - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [CREATE, UPDATE]}
  settings: {{- include "propagator.storedSettings" (set $forNodes "rules" $rules) | nindent 4 }}
{{- end }}
{{- end }}

{{/* The Pod security module's settings, as YAML. The plugin fills in the same when it reads values. */}}
{{- define "propagator.podSecuritySettings" -}}
{{- $settings := .Values.podSecurity.settings | default dict | deepCopy }}
{{- /* A stored `rules: null` takes the default out of the values. */}}
{{- if not (hasKey $settings "rules") }}
  {{- $_ := set $settings "rules" (list (dict "name" "pass-admission" "standard" "namespace")) }}
{{- end }}
{{- $version := $settings.kubernetesVersion | default (include "propagator.clusterVersion" .) }}
{{- $_ := unset $settings "kubernetesVersion" }}
{{- if $version }}
  {{- $_ := set $settings "kubernetesVersion" $version }}
{{- end }}
{{- toYaml $settings }}
{{- end }}

{{/*
The cluster's version, such as v1.35, or nothing if Helm has not been told it. The patch level is
left out, because any change of settings restarts the policy server.

Without a cluster, Helm reports the version that it was built with. A wrong version would make the
module leave out fields that the cluster demands. That made-up version always ends in .0, and comes
without the list of kinds that a cluster or Argo CD supplies.
*/}}
{{- define "propagator.clusterVersion" -}}
{{- $version := .Capabilities.KubeVersion }}
{{- $knowsTheCluster := .Capabilities.APIVersions.Has "v1/Pod" }}
{{- $mayBeMadeUp := regexMatch "^v1[.][0-9]+[.]0$" $version.Version }}
{{- if or $knowsTheCluster (not $mayBeMadeUp) }}
  {{- regexFind "^v1[.][0-9]+" $version.Version }}
{{- end }}
{{- end }}
