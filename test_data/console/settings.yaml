rules:
  - {name: cost, priority: 10, labels: [cost-center]}
  - {name: team, labels: [team]}
  - {name: owner, match: {kinds: [Deployment, StatefulSet]}, cascade: false, labels: [{key: owner, fromAnnotation: example.com/owner}]}
  - {name: self-service, selfService: true, labels: [env, tier]}
namespaceLabels:
  - {key: team, values: [checkout, payments, data, platform]}
exceptions:
  - {namespace: analytics, kind: StatefulSet, name: warehouse, keys: [owner], reason: its vendor owns it}
failurePolicy: ignore
