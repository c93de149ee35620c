# The audit scanner skips a whole policy for a subresource, unless its rule has a wildcard.
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods]
    operations: [CREATE, UPDATE]
  - apiGroups: [""]
    apiVersions: ["*"]
    resources: [pods/ephemeralcontainers]
    operations: [UPDATE]
mutating: true
backgroundAudit: true
executionMode: kubewarden-wapc
hostCapabilities: [kubernetes/get_resource]
contextAwareResources:
  - {apiVersion: v1, kind: Namespace}
annotations:
  io.artifacthub.displayName: Pod Security Defaults
  io.artifacthub.resources: Pod
  io.artifacthub.keywords: pod security, securityContext, restricted
  io.kubewarden.policy.title: pod-security-defaults
  io.kubewarden.policy.version: 0.1.0
  io.kubewarden.policy.description: Gives Pods the security defaults that make them pass Pod Security Admission, and never breaks one
  # A placeholder: `make push` puts in the registry that it pushes to.
  io.kubewarden.policy.ociUrl: registry.example.com/pod-security-defaults
  io.kubewarden.policy.license: Apache-2.0
  io.kubewarden.policy.category: PSP
  io.kubewarden.policy.severity: medium
