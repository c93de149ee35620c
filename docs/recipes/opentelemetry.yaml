# yaml-language-server: $schema=../../settings.schema.json
# Resource attributes for the Pods that the OpenTelemetry Operator instruments. It reads them when a
# Pod is created, and its webhook may run before ours. So they go into the templates too.
rules:
  - name: telemetry
    annotations:
      - {key: resource.opentelemetry.io/service.namespace, fromLabel: team}
      - {key: resource.opentelemetry.io/deployment.environment.name, fromLabel: environment}
    # A workload that names its own keeps them.
    onConflict: keep
