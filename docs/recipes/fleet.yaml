# yaml-language-server: $schema=../../settings.schema.json
# One file for every cluster. Only `cluster` differs, so give that in a second file, or with
# --set settings.cluster.name=eu-1.
cluster:
  name: eu-1
  labels: {region: eu, stage: production}
rules:
  - {name: team, labels: [team]}
  - name: location
    from: cluster
    labels: [region, stage]
    match: {kinds: [Node, Namespace, workloads]}
  - name: data-residency
    labels: [{key: data-residency, value: eu}]
    match: {clusterSelector: {matchLabels: {region: eu}}}
    exclude: {clusters: [sandbox-*]}
