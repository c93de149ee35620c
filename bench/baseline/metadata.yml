# The real policy-server loads only modules that are annotated.
rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
mutating: true
executionMode: kubewarden-wapc
hostCapabilities: [kubernetes/get_resource]
contextAwareResources:
  - {apiVersion: v1, kind: Namespace}
