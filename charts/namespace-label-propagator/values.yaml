# Where you pushed annotated-policy.wasm: registry://HOST/PATH:TAG. Required.
module: ""

# The policy's settings. They also decide its rules, its grants and both roles.
# Give at least propagatedLabels, propagatedAnnotations or rules.
settings:
  templates: onRollout
  protectServices: true

# monitor admits everything unchanged, and only logs and warns.
mode: protect

# Kubewarden's namespace and this release's are always left out too. The policy server needs the
# network and storage to start, so their Pods must never wait for it.
excludedNamespaces:
  - kube-system
  - calico-apiserver
  - calico-system
  - tigera-operator
  - cilium
  - kube-flannel
  - cattle-sriov-system
  - istio-system
  - longhorn-system
  - openebs
  - rook-ceph
# Further matchExpressions on namespaces, for a rollout in stages.
namespaceExpressions: []

policyServer:
  name: default
  namespace: kubewarden
  serviceAccount: policy-server

# Kinds that the settings name and kinds.yaml lacks:
#   - {group: example.com, version: v1, kind: Database, resource: databases}
kinds: []

# Keeps existing objects in step. Without it, run `kubectl propagate sync`.
controller:
  enabled: false
  # Where you pushed the image that the Dockerfile builds. Required if enabled.
  image: ""
  imagePullSecrets: []
  replicas: 2
  # Such as --qps=100.
  extraArgs: []
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []
