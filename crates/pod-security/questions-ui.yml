# Rancher's form. A rule's securityContext, match and exclude are edited as YAML.
questions:
  - variable: rules
    label: Rules
    description: One rule with the standard "namespace" is enough for most clusters.
    group: Settings
    type: sequence[
    default: [{name: pass-admission, standard: namespace}]
    required: true
    sequence_questions:
      - {variable: name, label: Name, group: Settings, type: string, default: pass-admission, required: true}
      - {variable: standard, label: Standard, group: Settings, type: enum, options: [namespace, restricted], default: namespace}
  - variable: defaultLevel
    label: Default level
    description: What the API server enforces on a namespace that has no Pod Security label.
    group: Settings
    type: enum
    options: [privileged, baseline, restricted]
    default: privileged
    required: false
  - variable: kubernetesVersion
    label: Kubernetes version
    description: The cluster's, such as v1.34.
    group: Settings
    type: string
    default: v1.34
    required: false
  - variable: action
    label: Action
    description: Change Pods, or only reject those that would change.
    group: Settings
    type: enum
    options: [mutate, validate]
    default: mutate
    required: false
  - variable: failurePolicy
    label: When the namespace cannot be read
    description: Reject the Pod, or admit it with a warning.
    group: Settings
    type: enum
    options: [fail, ignore]
    default: fail
    required: false
