{{- if .Values.controller.enabled }}
{{- $controller := .Values.controller }}
{{- $metadata := include "propagator.controllerMetadata" . | fromYaml }}
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  clusterIP: None
  {{- /* A replica that is not ready is the one to scrape. */}}
  publishNotReadyAddresses: true
  selector: {{ toJson $metadata.labels }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- if $controller.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ merge (deepCopy $metadata) (dict "labels" ($controller.serviceMonitor.labels | default dict)) | toJson }}
spec:
  selector:
    matchLabels: {{ toJson $metadata.labels }}
  endpoints:
    - {port: http, path: /metrics}
{{- end }}
{{- if $controller.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ merge (deepCopy $metadata) (dict "labels" ($controller.alerts.labels | default dict)) | toJson }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | replace "JOB" $metadata.name | nindent 2 }}
{{- end }}
{{- if $controller.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ merge (dict "name" (printf "%s-dashboard" (include "propagator.name" .))) (deepCopy $metadata) (dict "labels" ($controller.dashboard.labels | default dict)) | toJson }}
data:
  label-propagator.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
{{- end }}
