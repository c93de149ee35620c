# The cluster of `make console`.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {cost-center: retail, team: checkout, env: prod}
  annotations: {label-propagator/propagate: env, example.com/owner: ana}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, namespace: shop, labels: {app: storefront}}
spec:
  replicas: 6
  selector: {matchLabels: {app: storefront}}
  template:
    metadata: {labels: {app: storefront}}
    spec: {containers: [{name: app, image: storefront, resources: {requests: {cpu: 250m, memory: 256Mi}}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop, labels: {app: cart}}
spec:
  replicas: 4
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec: {containers: [{name: app, image: cart, resources: {requests: {cpu: 100m, memory: 128Mi}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: orders-db, namespace: shop, labels: {app: orders-db}}
spec:
  replicas: 2
  selector: {matchLabels: {app: orders-db}}
  template:
    metadata: {labels: {app: orders-db}}
    spec: {containers: [{name: app, image: orders-db, resources: {requests: {cpu: "1", memory: 2Gi}}}]}
---
apiVersion: v1
kind: Namespace
metadata:
  name: payments
  labels: {cost-center: finance, team: payments, env: prod, tier: gold}
  annotations: {label-propagator/propagate: "env, tier(Deployment)", example.com/owner: bo}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway, namespace: payments, labels: {app: gateway}}
spec:
  replicas: 5
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec: {containers: [{name: app, image: gateway, resources: {requests: {cpu: 200m, memory: 256Mi}}}]}
---
# Its selector holds an old value.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: payments, labels: {app: ledger}}
spec:
  replicas: 3
  selector: {matchLabels: {app: ledger, team: billing}}
  template:
    metadata: {labels: {app: ledger, team: billing}}
    spec: {containers: [{name: app, image: ledger, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
---
apiVersion: v1
kind: Service
metadata: {name: ledger, namespace: payments}
spec: {selector: {app: ledger, team: billing}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Namespace
metadata:
  name: analytics
  labels: {cost-center: research, team: data}
  annotations: {example.com/owner: cy}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: warehouse, namespace: analytics, labels: {app: warehouse}}
spec:
  replicas: 3
  selector: {matchLabels: {app: warehouse}}
  template:
    metadata: {labels: {app: warehouse}}
    spec: {containers: [{name: app, image: warehouse, resources: {requests: {cpu: "2", memory: 8Gi}}}]}
---
# The controller is told to leave this one, so it drifts.
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports, namespace: analytics, labels: {app: reports}}
spec:
  replicas: 3
  selector: {matchLabels: {app: reports}}
  template:
    metadata: {labels: {app: reports}}
    spec: {containers: [{name: app, image: reports, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}
---
# It has no cost centre, and its owner cannot be a label.
apiVersion: v1
kind: Namespace
metadata:
  name: sandbox
  labels: {team: platform}
  annotations: {example.com/owner: dee@example.com}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: prototype, namespace: sandbox, labels: {app: prototype}}
spec:
  replicas: 3
  selector: {matchLabels: {app: prototype}}
  template:
    metadata: {labels: {app: prototype}}
    spec: {containers: [{name: app, image: prototype, resources: {requests: {cpu: 1500m, memory: 1Gi}}}]}
---
# Its team is not one of those that the settings allow.
apiVersion: v1
kind: Namespace
metadata: {name: old-shop, labels: {cost-center: retail, team: chekout}}
---
# What the chart lets the policy server read. Nodes are not among it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: labels-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: labels-reader}
subjects: [{kind: ServiceAccount, name: policy-server, namespace: kubewarden}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: labels-reader}
rules:
  - apiGroups: ["", apps, batch]
    resources: [namespaces, replicationcontrollers, daemonsets, deployments, replicasets, statefulsets, cronjobs, jobs]
    verbs: [get]
  - {apiGroups: ["", networking.k8s.io, policy], resources: [services, networkpolicies, poddisruptionbudgets], verbs: [get, list, watch]}
