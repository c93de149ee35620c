# Where you pushed annotated-policy.wasm: registry://HOST/PATH:TAG. Required with the policy.
module: ""

# false leaves the controller to do the work alone, which needs no Kubewarden.
policy:
  enabled: true

# The policy's settings. They also decide its rules, its grants and both roles.
# Give at least propagatedLabels, propagatedAnnotations, rules or namespaceLabels, here or in a layer.
settings:
  # A new label on a namespace reaches the very next Pod.
  disableCache: true

# Helm replaces lists, so the rules of a later -f would wipe out those of an earlier one. Named layers add up:
#   organisation: {priority: 100, rules: [], tables: {}, namespaceLabels: [], exceptions: []}
layers: {}

# monitor admits everything unchanged, and only logs and warns.
mode: protect

# When the policy server does not answer in time: Fail refuses the request, Ignore admits it unchanged.
failurePolicy: Fail
timeoutSeconds: 10
# How long a module may take, look-ups included: from 2 to timeoutSeconds. With null, or under Ignore, it is timeoutSeconds.
timeoutEvalSeconds: null
# Whether Kubewarden's audit scanner evaluates the policies.
backgroundAudit: true
# Only objects with these labels are sent to the policies. Whoever labels an object can get past it.
objectSelector: {}

# The policy server needs these in order to start, so their Pods must never wait for it. If your registry
# runs in this cluster, add its namespace, and those of its database, storage and ingress.
# Helm replaces the whole list: to add to it, use alsoExcludedNamespaces.
# Kubewarden's namespace and this release's are always left out too.
excludedNamespaces:
  # Kubernetes
  - kube-system
  # Networks
  - calico-apiserver
  - calico-system
  - tigera-operator
  - cilium
  - kube-flannel
  - istio-system
  - metallb-system
  # Storage
  - longhorn-system
  - openebs
  - rook-ceph
  # The way to a registry
  - ingress-nginx
  - traefik
  - cert-manager
  # Rancher
  - cattle-system
  - cattle-fleet-system
  - cattle-fleet-local-system
  - cattle-impersonation-system
  - cattle-sriov-system
  # OpenShift
  - openshift-apiserver
  - openshift-authentication
  - openshift-cluster-csi-drivers
  - openshift-controller-manager
  - openshift-dns
  - openshift-etcd
  - openshift-image-registry
  - openshift-ingress
  - openshift-ingress-operator
  - openshift-kube-apiserver
  - openshift-kube-controller-manager
  - openshift-kube-scheduler
  - openshift-machine-api
  - openshift-machine-config-operator
  - openshift-multus
  - openshift-network-node-identity
  - openshift-network-operator
  - openshift-oauth-apiserver
  - openshift-ovn-kubernetes
  - openshift-sdn
  - openshift-service-ca
  - openshift-storage
alsoExcludedNamespaces: []
# Further matchExpressions on namespaces, for a rollout in stages.
namespaceExpressions: []

# Kubewarden's shared PolicyServer, and its namespace.
policyServer:
  name: default
  namespace: kubewarden
  serviceAccount: policy-server

# A module that cannot be pulled stops every policy on its server, so ours get a server of their own.
# It is named after the release. Its Secret and ConfigMaps have to be in Kubewarden's namespace.
ownPolicyServer:
  # With null, the policies run on the shared server only if they already do, or if no image is known.
  enabled: null
  # Empty takes the shared server's. `helm template` and Argo CD cannot look that up: set it for them.
  image: ""
  replicas: 2
  # Kubewarden makes a PodDisruptionBudget of this.
  maxUnavailable: 1
  # Each of the next six is the shared server's, unless you set it.
  # For a private registry: the name of a Secret, CA certificates by host, and hosts without TLS.
  imagePullSecret: ""
  sourceAuthorities: {}
  insecureSources: []
  # The names of ConfigMaps: which signatures a module needs, and a Sigstore of your own.
  verificationConfig: ""
  sigstoreTrustConfig: ""
  securityContexts: {}
  requests: {cpu: 100m, memory: 256Mi}
  limits: {}
  tolerations: []
  priorityClassName: ""
  # Empty prefers a Node for each replica.
  affinity: {}
  env: []
  labels: {}
  annotations: {}
  # On the host's network, two servers on one Node need different ports. null leaves Kubewarden's.
  webhookPort: null
  readinessProbePort: null
  metricsPort: null

# Kinds that the settings name and kinds.yaml lacks:
#   - {group: example.com, version: v1, kind: Database, resource: databases}
kinds: []

# Keeps existing objects in step. Without it, run `kubectl propagate sync`.
controller:
  enabled: false
  # Where you pushed the image: HOST/PATH/kubectl-propagate:TAG. Required if enabled.
  image: ""
  imagePullSecrets: []
  replicas: 2
  # No key is removed while more objects than this would lose one. With null, a key stays that most namespaces would lose.
  maxRemovals: null
  # true keeps an openreports.io Report in each namespace, with its holds and failures. Install that kind first.
  reports: false
  # Up to 5 labels, such as [cost-center]. What each of their values requests is exported as metrics.
  allocateBy: []
  # Such as --qps=100.
  extraArgs: []
  # It needs about 40Mi, and 9Mi more for each 10,000 Pods.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 384Mi}
  # Those that the image was built for. Empty, or a required node affinity of your own, lifts the limit.
  architectures: [amd64, arm64]
  # kubernetes.io/os: linux is added.
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  affinity: {}
  # One without a labelSelector gets the controller's.
  topologySpreadConstraints:
    - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  podLabels: {}
  podAnnotations: {}
  # Lets one replica go at a time, if there are several.
  disruptionBudget: {enabled: true}
  # These three need the Prometheus Operator. Give them the labels that your Prometheus selects.
  serviceMonitor: {enabled: false, labels: {}}
  alerts: {enabled: false, labels: {}}
  # Rules that add up each month's hours, for report --month. They need allocateBy.
  coreHours: {enabled: false, labels: {}}
  # A ConfigMap for Grafana's sidecar.
  dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}

# Lets teams run status and explain with their own rights.
tenants:
  # true adds Reports to the role view, and lets the groups below read the policy, with all its tables.
  enabled: false
  groups: []

# The second module, which gives Pods security defaults. It leaves out the same namespaces.
podSecurity:
  # Once the module is installed, only false removes it. An upgrade that leaves this out is refused.
  enabled: null
  # Where you pushed annotated-pod-security.wasm. Required if enabled.
  module: ""
  mode: protect
  settings:
    # kubernetesVersion is the cluster's, unless you set it here. Run `helm upgrade` after you upgrade Kubernetes.
    rules:
      - {name: pass-admission, standard: namespace}
