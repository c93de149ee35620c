{{- if and .Values.controller.enabled .Values.controller.coreHours.enabled }}
{{- if not .Values.controller.allocateBy }}
  {{- fail "controller.coreHours adds up the metrics of controller.allocateBy: name a label there, such as cost-center" }}
{{- end }}
{{- $metadata := include "propagator.controllerMetadata" . | fromYaml }}
{{- $job := $metadata.name }}
{{- $thisMonth := printf `on () group_left (month) label_propagator:month{job=%q, age="current"}` $job }}
{{- $figures := list
  (dict "metric" "cpu_cores" "sum" "core_hours" "unit" "1")
  (dict "metric" "memory_bytes" "sum" "memory_gib_hours" "unit" "2^30")
  (dict "metric" "storage_bytes" "sum" "storage_gib_hours" "unit" "2^30")
  (dict "metric" "load_balancers" "sum" "load_balancer_hours" "unit" "1")
  (dict "metric" "ingresses" "sum" "ingress_hours" "unit" "1")
  (dict "metric" "extended" "sum" "extended_hours" "unit" "1") }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ merge (dict "name" (printf "%s-core-hours" (include "propagator.name" .))) (deepCopy $metadata) (dict "labels" (.Values.controller.coreHours.labels | default dict)) | toJson }}
spec:
  # Each run adds one minute to the month's sum so far. So the sums outlive a short retention, and cost
  # no long query. The interval must stay one minute. A month's series end when the next month does.
  groups:
    - name: label-propagator-core-hours
      interval: 1m
      rules:
        - record: label_propagator:month
          labels: {job: {{ quote $job }}}
          expr: >-
            label_replace(count_values("month", year() * 100 + month()), "age", "current", "", "")
            or label_replace(count_values("month",
            year(time() - day_of_month() * 86400) * 100 + month(time() - day_of_month() * 86400)
            ), "age", "last", "", "")
        {{- range $figures }}
        {{- /* Every replica exports the same figures, so only the leader's count. */}}
        - record: label_propagator:{{ .metric }}
          labels: {job: {{ quote $job }}}
          expr: >-
            max by (key, value, state, resource) (label_propagator_allocation_{{ .metric }}{job={{ quote $job }}, state!="waiting"}
            and on (instance) label_propagator_leader{job={{ quote $job }}} == 1)
        - record: label_propagator:{{ .sum }}:month
          labels: {job: {{ quote $job }}}
          expr: >-
            sum by (month, key, value, state, resource) (
            label_replace(last_over_time(label_propagator:{{ .sum }}:month{job={{ quote $job }}}[7d]), "part", "so far", "", "")
            or label_propagator:{{ .metric }}{job={{ quote $job }}} / {{ .unit }} / 60 * {{ $thisMonth }}
            ) and on (month) label_propagator:month{job={{ quote $job }}}
        {{- end }}
        # A minute in which no leader had figures is missing from the sums. This counts the others.
        - record: label_propagator:observed_hours:month
          labels: {job: {{ quote $job }}}
          expr: >-
            sum by (month, key) (
            label_replace(last_over_time(label_propagator:observed_hours:month{job={{ quote $job }}}[7d]), "part", "so far", "", "")
            or group by (key) (label_propagator:cpu_cores{job={{ quote $job }}}) / 60 * {{ $thisMonth }}
            ) and on (month) label_propagator:month{job={{ quote $job }}}
{{- end }}
