# As this release stored them on a real API server, with `prune: true` and `templates: onRollout`.
# The manifests say `own`, and `chart` in the templates. The namespace had `first`, and then `second`.
revisions:
  - - apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: deployment
        labels: {app: deployment, cost-center: first}
        annotations:
          label-propagator/managed: '{"v":1,"places":{"metadata":{"labels":["cost-center"]},"spec.template":{"labels":["cost-center"]}},"before":[["metadata","labels","cost-center","own"],["spec.template","labels","cost-center","chart"]]}'
      spec:
        selector: {matchLabels: {app: deployment}}
        template:
          metadata: {labels: {app: deployment, cost-center: first}}
          spec: {containers: [{name: app, image: "app:1"}]}
    - apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: statefulset
        labels: {app: statefulset, cost-center: first}
        annotations:
          label-propagator/managed: '{"v":1,"places":{"metadata":{"labels":["cost-center"]},"spec.template":{"labels":["cost-center"]}},"before":[["metadata","labels","cost-center","own"],["spec.template","labels","cost-center","chart"]]}'
      spec:
        selector: {matchLabels: {app: statefulset}}
        template:
          metadata: {labels: {app: statefulset, cost-center: first}}
          spec: {containers: [{name: app, image: "app:1"}]}
  - - apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: deployment
        labels: {app: deployment, cost-center: second}
        annotations:
          label-propagator/managed: '{"v":1,"places":{"metadata":{"labels":["cost-center"]},"spec.template":{"labels":["cost-center"]}},"removed":[["spec.template","labels","cost-center","first"]],"before":[["metadata","labels","cost-center","own"],["spec.template","labels","cost-center","chart"]]}'
      spec:
        selector: {matchLabels: {app: deployment}}
        template:
          metadata: {labels: {app: deployment, cost-center: second}}
          spec: {containers: [{name: app, image: "app:2"}]}
    - apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: statefulset
        labels: {app: statefulset, cost-center: second}
        annotations:
          label-propagator/managed: '{"v":1,"places":{"metadata":{"labels":["cost-center"]},"spec.template":{"labels":["cost-center"]}},"removed":[["spec.template","labels","cost-center","first"]],"before":[["metadata","labels","cost-center","own"],["spec.template","labels","cost-center","chart"]]}'
      spec:
        selector: {matchLabels: {app: statefulset}}
        template:
          metadata: {labels: {app: statefulset, cost-center: second}}
          spec: {containers: [{name: app, image: "app:2"}]}
pod:
  metadata:
    annotations:
      label-propagator/managed: '{"v":1,"places":{"metadata":{"labels":["cost-center"]}},"before":[["metadata","labels","cost-center","second"]]}'
