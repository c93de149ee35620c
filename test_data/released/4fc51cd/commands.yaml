# Run in turn, on a namespace with `team: a` and one Pod without labels, under `propagatedLabels: [team]`.
# Each has the exit code and the JSON that the release gave, without the time.
- line: check
  exit: 0
- line: check -o json
  exit: 0
  json: {"version": 1, "warnings": [], "problems": [], "access": [{"holder": "rules", "verbs": ["CREATE", "UPDATE"], "resources": ["pods", "replicationcontrollers", "daemonsets.apps", "deployments.apps", "replicasets.apps", "statefulsets.apps", "cronjobs.batch", "jobs.batch"]}, {"holder": "policy server", "verbs": ["get"], "resources": ["namespaces", "replicationcontrollers", "daemonsets.apps", "deployments.apps", "replicasets.apps", "statefulsets.apps", "cronjobs.batch", "jobs.batch"]}, {"holder": "policy server"}, {"holder": "controller", "verbs": ["get", "list", "watch", "patch"], "resources": ["pods", "replicationcontrollers", "daemonsets.apps", "deployments.apps", "replicasets.apps", "statefulsets.apps", "cronjobs.batch", "jobs.batch"]}, {"holder": "controller", "verbs": ["get", "list", "watch"], "resources": ["namespaces"]}, {"holder": "controller", "verbs": ["list", "watch"], "resources": ["services", "networkpolicies.networking.k8s.io", "poddisruptionbudgets.policy"]}]}
- line: status -A -o json --fail-on missing,wrong
  exit: 1
  json: {"version": 1, "clusters": [{"context": "up", "error": null, "complete": true, "unlisted": [], "settings": {"propagatedLabels": ["team"]}, "keys": [{"key": "team", "field": "labels", "pods": {"correct": 0, "missing": 1, "wrong": 0, "unassigned": 0}, "workloads": {"correct": 0, "missing": 0, "wrong": 0, "unassigned": 0}, "namespacesWithout": [], "values": [], "hasSource": true, "nearestKey": null}], "totals": {"objects": 1, "upToDate": 0, "pendingRollout": 0, "held": 0, "drifting": 1, "failed": 0, "unaffected": 0, "coverage": 0}, "withHeldKeys": 0, "holds": {}, "skipped": 0, "namespaces": [{"name": "shop", "objects": 1, "upToDate": 0, "pendingRollout": 0, "held": 0, "drifting": 1, "failed": 0, "unaffected": 0, "coverage": 0}], "rules": [{"name": "propagatedLabels", "state": "Propagating", "priority": 0, "from": "namespace", "labels": ["team"], "annotations": [], "objects": 1, "upToDate": 0, "pendingRollout": 0, "held": 0, "drifting": 1, "failed": 0, "unaffected": 0, "coverage": 0}], "objects": [{"apiVersion": "v1", "kind": "Pod", "namespace": "shop", "name": "web", "state": "drifting", "findings": [{"difference": "missing", "place": "metadata", "field": "labels", "key": "team", "current": null, "wanted": "a", "rule": "propagatedLabels", "reason": "the object lacks it"}], "errors": [], "notices": []}]}]}
- line: status -A --fail-on held,unassigned
  exit: 0
- line: status -A -o csv
  exit: 1
- line: status -A -o html --as ann --as-group staff
  exit: 1
- line: status -A --context up --context down -o json
  exit: 2
  json: {"version": 1, "clusters": [{"context": "up", "error": null, "complete": true, "unlisted": [], "settings": {"propagatedLabels": ["team"]}, "keys": [{"key": "team", "field": "labels", "pods": {"correct": 0, "missing": 1, "wrong": 0, "unassigned": 0}, "workloads": {"correct": 0, "missing": 0, "wrong": 0, "unassigned": 0}, "namespacesWithout": [], "values": [], "hasSource": true, "nearestKey": null}], "totals": {"objects": 1, "upToDate": 0, "pendingRollout": 0, "held": 0, "drifting": 1, "failed": 0, "unaffected": 0, "coverage": 0}, "withHeldKeys": 0, "holds": {}, "skipped": 0, "namespaces": [{"name": "shop", "objects": 1, "upToDate": 0, "pendingRollout": 0, "held": 0, "drifting": 1, "failed": 0, "unaffected": 0, "coverage": 0}], "rules": [{"name": "propagatedLabels", "state": "Propagating", "priority": 0, "from": "namespace", "labels": ["team"], "annotations": [], "objects": 1, "upToDate": 0, "pendingRollout": 0, "held": 0, "drifting": 1, "failed": 0, "unaffected": 0, "coverage": 0}], "objects": [{"apiVersion": "v1", "kind": "Pod", "namespace": "shop", "name": "web", "state": "drifting", "findings": [{"difference": "missing", "place": "metadata", "field": "labels", "key": "team", "current": null, "wanted": "a", "rule": "propagatedLabels", "reason": "the object lacks it"}], "errors": [], "notices": []}]}, {"context": "down", "error": "the API server cannot be reached: Connection refused (os error 111)", "complete": false, "unlisted": [], "settings": null, "keys": [], "totals": {"objects": 0, "upToDate": 0, "pendingRollout": 0, "held": 0, "drifting": 0, "failed": 0, "unaffected": 0, "coverage": null}, "withHeldKeys": 0, "holds": {}, "skipped": 0, "namespaces": [], "rules": [], "objects": []}]}
- line: explain -f POD --with test_data/namespace.yaml
  exit: 0
- line: explain -A --key team -o json
  exit: 0
  json: {"version": 1, "clusters": [{"key": "team", "rules": [{"name": "propagatedLabels", "use": "writes the label team, and reads the label team of the namespace"}], "selectors": [], "unlisted": [], "context": "up"}]}
- line: preview -f POD --allow-missing-namespace -o yaml
  exit: 0
- line: sync -A --dry-run=server -o json
  exit: 1
  json: {"version": 1, "dryRun": true, "clusters": [{"context": "up", "changed": 1, "held": 0, "pendingRollout": 0, "skipped": 0, "failed": 0, "rollouts": 0, "errors": []}]}
- line: sync -A --templates --max-rollouts 10 --ignore-mode --force -o json
  exit: 0
  json: {"version": 1, "dryRun": false, "clusters": [{"context": "up", "changed": 0, "held": 0, "pendingRollout": 0, "skipped": 0, "failed": 0, "rollouts": 0, "errors": []}]}
- line: status -A -o json
  exit: 0
  json: {"version": 1, "clusters": [{"context": "up", "error": null, "complete": true, "unlisted": [], "settings": {"propagatedLabels": ["team"]}, "keys": [{"key": "team", "field": "labels", "pods": {"correct": 1, "missing": 0, "wrong": 0, "unassigned": 0}, "workloads": {"correct": 0, "missing": 0, "wrong": 0, "unassigned": 0}, "namespacesWithout": [], "values": [{"value": "a", "pods": 1, "workloads": 0}], "hasSource": true, "nearestKey": null}], "totals": {"objects": 1, "upToDate": 1, "pendingRollout": 0, "held": 0, "drifting": 0, "failed": 0, "unaffected": 0, "coverage": 100}, "withHeldKeys": 0, "holds": {}, "skipped": 0, "namespaces": [{"name": "shop", "objects": 1, "upToDate": 1, "pendingRollout": 0, "held": 0, "drifting": 0, "failed": 0, "unaffected": 0, "coverage": 100}], "rules": [{"name": "propagatedLabels", "state": "Completed", "priority": 0, "from": "namespace", "labels": ["team"], "annotations": [], "objects": 1, "upToDate": 1, "pendingRollout": 0, "held": 0, "drifting": 0, "failed": 0, "unaffected": 0, "coverage": 100}], "objects": []}]}
