- type: Exchange
  request: |
    !KubernetesGetResource
    api_version: v1
    kind: Namespace
    name: shop
    disable_cache: false
  response:
    type: Success
    payload: '{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"shop","labels":{"team":"checkout"}}}'
- type: Exchange
  request: |
    !KubernetesGetResource
    api_version: v1
    kind: Service
    name: kubernetes
    namespace: default
    disable_cache: false
  response:
    type: Success
    payload: '{"metadata":{"name":"kubernetes","namespace":"default"}}'
- type: Exchange
  request: |
    !KubernetesListResourceAll
    api_version: v1
    kind: Service
    field_masks: [spec.selector]
  response:
    type: Success
    payload: '{"items":[{"metadata":{"name":"front","namespace":"shop"},"spec":{"selector":{"team":"old"}}}]}'
