{{- $needs := include "propagator.needs" . | fromJson }}
{{- $excluded := concat .Values.excludedNamespaces (list .Values.policyServer.namespace .Release.Namespace) | uniq }}
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: {{ include "propagator.name" . | quote }}
  labels: {{- include "propagator.labels" . | nindent 4 }}
spec:
  module: {{ required "set `module` to where you pushed annotated-policy.wasm" .Values.module | quote }}
  policyServer: {{ .Values.policyServer.name | quote }}
  mode: {{ .Values.mode }}
  {{- /* Even for action: validate. When this flips, Kubewarden leaves the old webhook behind. */}}
  mutating: true
  namespaceSelector:
    {{- /* Kubewarden drops matchLabels here. */}}
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson $excluded }}}
      {{- range .Values.namespaceExpressions }}
      - {{ toJson . }}
      {{- end }}
  rules:
    {{- range $needs.served }}
    - {apiGroups: [{{ quote .group }}], apiVersions: [{{ quote .version }}], resources: [{{ quote .resource }}], operations: [CREATE, UPDATE]}
    {{- end }}
    {{- if $needs.usesNode }}
    {{- /* The audit scanner skips a whole policy for a subresource, unless its rule has a wildcard. */}}
    - {apiGroups: [""], apiVersions: ["*"], resources: [pods/binding], operations: [CREATE]}
    {{- end }}
  contextAwareResources:
    {{- range concat $needs.read $needs.listed | uniq }}
    - {apiVersion: {{ printf "%s/%s" .group .version | trimPrefix "/" | quote }}, kind: {{ quote .kind }}}
    {{- end }}
  settings: {{- toYaml .Values.settings | nindent 4 }}
