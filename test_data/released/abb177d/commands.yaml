# Run in turn, on a namespace with `team: a` and one Pod without labels, under `propagatedLabels: [team]`.
# Each has its exit code, and what its JSON must at least hold.
- line: status -A -o json --request-timeout 30 --concurrency 2 --include-finished --context up
  exit: 1
  json:
    version: 1
    clusters:
      - context: up
        error: null
        complete: true
        unlisted: []
        skipped: 0
        totals: &counts {objects: 1, upToDate: 0, pendingRollout: 0, held: 0, drifting: 1, failed: 0, unaffected: 0, coverage: 0}
        namespaces: [{name: shop, <<: *counts}]
        rules: [{name: propagatedLabels, state: Propagating, priority: 0, from: namespace, labels: [team], annotations: [], <<: *counts}]
        objects:
          - &pod
            apiVersion: v1
            kind: Pod
            namespace: shop
            name: web
            state: drifting
            errors: []
            notices: []
            findings:
              - {difference: missing, place: metadata, field: labels, key: team, current: null, wanted: a, rule: propagatedLabels, reason: the object lacks it}
- {line: status --namespace shop --selector app=web --output table, exit: 1}
- {line: status --all-namespaces -o html --request-timeout 30s, exit: 1}
- {line: preview -n shop -f POD -o json, exit: 1, json: {version: 1, objects: [*pod]}}
- {line: preview --filename POD --with test_data/namespace.yaml --output diff, exit: 1}
- {line: preview -f POD -o yaml, exit: 0}
- {line: sync --dry-run --templates --max-rollouts 3 --force -o text, exit: 1}
- line: sync -o json
  exit: 0
  json: {version: 1, dryRun: false, clusters: [{context: up, changed: 1, held: 0, pendingRollout: 0, skipped: 0, failed: 0, rollouts: 0, errors: []}]}
- {line: status, exit: 0}
- {line: status --context typo, exit: 2}
