module: registry://example.com/m:v1

settings:
  propagatedLabels: [team]
  templates: onRollout

mode: protect

excludedNamespaces: [kube-system]
namespaceExpressions: []

policyServer:
  name: default
  namespace: kubewarden
  serviceAccount: policy-server

kinds: []

controller:
  enabled: true
  image: example.com/i:v1
  imagePullSecrets: []
  replicas: 2
  extraArgs: []
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []
