version: 0.1.0
name: pod-security-defaults
displayName: Pod Security Defaults
createdAt: "2026-12-25T00:00:00Z"
description: Gives Pods the security defaults that make them pass Pod Security Admission, and never breaks one
license: Apache-2.0
containersImages:
  - name: policy
    # A placeholder: `make push` puts in the registry that it pushes to.
    image: registry.example.com/pod-security-defaults:v0.1.0
keywords: [pod security, securityContext, restricted]
annotations:
  kubewarden/mutation: "true"
  kubewarden/resources: Pod
  kubewarden/rules: |
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE, UPDATE]
    - apiGroups: [""]
      apiVersions: ["*"]
      resources: [pods/ephemeralcontainers]
      operations: [UPDATE]
  kubewarden/contextAwareResources: |
    - {apiVersion: v1, kind: Namespace}
