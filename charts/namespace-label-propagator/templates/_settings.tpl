{{/*
The label policy's settings, as JSON: the value `settings`, and then each layer in the order of their names.
The plugin reaches the same when it reads values.
*/}}
{{- define "propagator.settings" -}}
{{- $settings := deepCopy .Values.settings }}
{{- range $field, $value := .Values.settings }}
  {{- if kindIs "invalid" $value }}
    {{- $_ := unset $settings $field }}
  {{- end }}
{{- end }}
{{- $rowPriorities := dict }}
{{- range $layer := .Values.layers }}
  {{- /* A later file takes a layer, a table or a row away with a null. */}}
  {{- $layer = $layer | default dict | deepCopy }}
  {{- $priority := int64 $layer.priority }}
  {{- if $priority }}
    {{- range $layer.rules }}
      {{- $_ := set . "priority" (add (int64 .priority) $priority) }}
    {{- end }}
  {{- end }}
  {{- range $list := list "rules" "namespaceLabels" "exceptions" }}
    {{- with get $layer $list }}
      {{- $_ := set $settings $list (concat (get $settings $list | default list) .) }}
    {{- end }}
  {{- end }}
  {{- range $table, $rows := $layer.tables }}
    {{- if kindIs "map" $rows }}
      {{- $tables := $settings.tables | default dict }}
      {{- $known := get $tables $table | default dict }}
      {{- range $name, $row := $rows }}
        {{- $path := printf "%s/%s" $table $name }}
        {{- $loses := and (kindIs "map" (get $known $name)) (lt $priority (int64 (get $rowPriorities $path))) }}
        {{- if and (kindIs "map" $row) (not $loses) }}
          {{- $_ := set $known $name $row }}
          {{- $_ := set $rowPriorities $path $priority }}
        {{- end }}
      {{- end }}
      {{- $_ := set $settings "tables" (set $tables $table $known) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- include "propagator.checkLayers" $settings }}
{{- toJson $settings }}
{{- end }}

{{/* Takes settings, and returns them as YAML for a policy. */}}
{{- define "propagator.storedSettings" -}}
{{- if not (toYaml .) }}
  {{- fail "the settings hold a control character, which YAML cannot carry. Import the table again" }}
{{- end }}
{{- /* The policy server copies each JSON value for every request, and one text costs it far less. */}}
{{- range $name, $rows := .tables }}
  {{- if and (kindIs "map" $rows) (gt (len $rows) 200) }}
    {{- $_ := set $.tables $name (toRawJson $rows | replace "`" "\\u0060" | replace "\"" "`") }}
  {{- end }}
{{- end }}
{{- $kibibytes := div (len (toJson .)) 1024 }}
{{- if ge $kibibytes 1000 }}
  {{- fail (printf "the settings have %d KiB, and Kubewarden's ConfigMap holds 1000. Shorten the tables, and join exceptions by patterns" $kibibytes) }}
{{- end }}
{{- toYaml . }}
{{- end }}

{{/*
Refuses the mistakes that only show when layers meet. With invalid settings, Kubewarden's new policy server would crash.
*/}}
{{- define "propagator.checkLayers" -}}
{{- $names := dict }}
{{- $usedTables := list }}
{{- range .rules }}
  {{- if hasKey $names (toString .name) }}
    {{- fail (printf "two rules have the name %s: rename one of them" .name) }}
  {{- end }}
  {{- $_ := set $names (toString .name) true }}
  {{- with .table }}
    {{- $usedTables = append $usedTables .name }}
  {{- end }}
  {{- $choosesClusters := or (.match).clusters (.match).clusterSelector (.exclude).clusters (.exclude).clusterSelector }}
  {{- if and (or $choosesClusters (eq (.from | default "") "cluster")) (not $.cluster) }}
    {{- fail (printf "rule %s needs to know this cluster: set settings.cluster" .name) }}
  {{- end }}
{{- end }}
{{- range .namespaceLabels }}
  {{- if kindIs "map" .values }}
    {{- $usedTables = append $usedTables .values.table }}
  {{- end }}
{{- end }}
{{- range $usedTables }}
  {{- if not (kindIs "map" (get ($.tables | default dict) .)) }}
    {{- fail (printf "the settings use the table %s, which no file of values has: add it with kubectl propagate import" .) }}
  {{- end }}
{{- end }}
{{- end }}
