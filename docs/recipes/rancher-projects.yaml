# yaml-language-server: $schema=../../settings.schema.json
# Rancher's project on everything in its namespaces. When a namespace leaves its project, the
# label leaves too.
propagatedLabels: [field.cattle.io/projectId]
