{{- if .Values.controller.enabled }}
{{- $name := printf "%s-controller" (include "propagator.name" .) }}
{{- $controller := .Values.controller }}
{{- $hasPolicy := (include "propagator.parts" . | fromJson).policy }}
{{- $selector := dict "matchLabels" (include "propagator.labels" . | fromYaml) }}
{{- if not $hasPolicy }}
{{- if or (eq .Values.mode "monitor") (eq (.Values.settings.action | default "") "validate") }}
  {{- fail "without the policy only the controller is left, and under mode: monitor or action: validate it would change nothing. Use `kubectl propagate status` to look, or remove that value" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "propagator.controllerMetadata" . | nindent 2 }}
data:
  policy.yaml: |
    {{- include "propagator.policy" . | nindent 4 }}
---
{{- end }}
{{- if and $controller.disruptionBudget.enabled (gt (int $controller.replicas) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "propagator.controllerMetadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {{ toJson $selector }}
---
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "propagator.controllerMetadata" . | nindent 2 }}
spec:
  replicas: {{ $controller.replicas }}
  selector: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ merge dict $selector.matchLabels ($controller.podLabels | default dict) | toJson }}
      annotations: {{ merge dict ($controller.podAnnotations | default dict) (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080") | toJson }}
    spec:
      serviceAccountName: {{ $name }}
      imagePullSecrets: {{ toJson $controller.imagePullSecrets }}
      nodeSelector: {{ merge dict ($controller.nodeSelector | default dict) (dict "kubernetes.io/os" "linux") | toJson }}
      tolerations: {{ toJson $controller.tolerations }}
      {{- with $controller.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- $affinity := $controller.affinity | default dict | deepCopy }}
      {{- with $controller.architectures }}
        {{- $term := dict "matchExpressions" (list (dict "key" "kubernetes.io/arch" "operator" "In" "values" .)) }}
        {{- $required := dict "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" (list $term)) }}
        {{- $affinity = merge $affinity (dict "nodeAffinity" $required) }}
      {{- end }}
      {{- with $affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      {{- with $controller.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        - {{ merge dict . (ternary dict (dict "labelSelector" $selector) (hasKey . "labelSelector")) | toJson }}
        {{- end }}
      {{- end }}
      {{- if not $hasPolicy }}
      volumes:
        - {name: settings, configMap: {name: {{ $name }}}}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        {{- /* The image names its user. OpenShift assigns another, and refuses a Pod that asks for one. */}}
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: {{ required "set `controller.image` to where you pushed the controller's image" .Values.controller.image | quote }}
          args:
            - controller
            {{- if $hasPolicy }}
            - --policy={{ include "propagator.name" . }}
            {{- else }}
            - --settings=/etc/label-propagator/policy.yaml
            {{- end }}
            - --all-namespaces
            - --lease={{ $name }}
            - --lease-namespace={{ .Release.Namespace }}
            - --listen=0.0.0.0:8080
            {{- /* 0 is a limit too, which `with` would take for none. */}}
            {{- if not (kindIs "invalid" $controller.maxRemovals) }}
            - --max-removals={{ int64 $controller.maxRemovals }}
            {{- end }}
            {{- if $controller.reports }}
            - --reports={{ include "propagator.name" . }}
            {{- end }}
            {{- with $controller.allocateBy }}
            - {{ printf "--allocate-by=%s" (join "," .) | quote }}
            {{- end }}
            {{- range .Values.controller.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if not $hasPolicy }}
          volumeMounts:
            - {name: settings, mountPath: /etc/label-propagator, readOnly: true}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources: {{ toJson .Values.controller.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
{{- end }}
