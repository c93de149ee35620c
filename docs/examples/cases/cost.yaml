name: a Deployment gets its namespace's cost centre
settings: ../../recipes/cost-allocation.yaml
with:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {cost-center: retail}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
expect:
  labels: {cost-center: retail}
  templateLabels: {cost-center: retail}
---
name: a tenant cannot choose another
settings: ../../recipes/cost-allocation.yaml
with:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {cost-center: retail}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: miner, labels: {cost-center: research}}}
expect:
  labels: {cost-center: retail}
---
name: nor pin another with a selector
settings: ../../recipes/cost-allocation.yaml
with:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {cost-center: retail}}}
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: miner}
  spec:
    selector: {matchLabels: {cost-center: research}}
    template: {metadata: {labels: {cost-center: research}}}
expect:
  rejected: must be "retail"
---
name: nor bring one where the namespace has none
settings: ../../recipes/cost-allocation.yaml
with:
  - {apiVersion: v1, kind: Namespace, metadata: {name: lab}}
object: {apiVersion: v1, kind: Pod, metadata: {name: miner, labels: {cost-center: research}}}
expect:
  labels: {cost-center: null}
