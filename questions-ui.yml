# Rancher's form. It cannot hold lists of objects, so rules, tables, namespaceLabels, exceptions and
# custom kinds are edited as YAML.
questions:
  - variable: propagatedLabels
    label: Labels
    description: Keys or patterns of the namespace's labels that everything in it gets.
    group: Settings
    type: array[
    default: []
    required: false
  - variable: propagatedAnnotations
    label: Annotations
    description: Keys or patterns of the namespace's annotations that everything in it gets.
    group: Settings
    type: array[
    default: []
    required: false
  - variable: templates
    label: Pod templates
    description: With always, an update can replace Pods. With onRollout, templates wait for the next rollout.
    group: Settings
    type: enum
    options: [onRollout, always, never]
    default: onRollout
    required: false
  - variable: prune
    label: Remove stale keys
    description: Take a propagated key back once the namespace has lost it.
    group: Settings
    type: boolean
    default: true
    required: false
  - variable: catchUp
    label: Catch up on updates
    description: Any update of an object also corrects its labels. Turn it off if another webhook freezes a label.
    group: Settings
    type: boolean
    default: true
    required: false
  - variable: trustedUsers
    label: Trusted users
    description: User names or patterns of operators that rules never reject. Kubernetes' own controllers always count.
    group: Settings
    type: array[
    default: []
    required: false
  - variable: action
    label: Action
    description: With validate, nothing is changed, and an object that would change is rejected.
    group: Settings
    type: enum
    options: [mutate, validate]
    default: mutate
    required: false
  - variable: failurePolicy
    label: After a failed look-up
    description: Reject the object, or admit it with a warning.
    group: Settings
    type: enum
    options: [fail, ignore]
    default: fail
    required: false
  - variable: optIn
    label: Opt-in
    description: Serve only namespaces and workloads that are annotated label-propagator/enabled=true.
    group: Settings
    type: boolean
    default: false
    required: false
  - variable: disableCache
    label: Bypass the cache
    description: Read the namespace for every request, not at most every 5 s.
    group: Settings
    type: boolean
    default: false
    required: false
  - variable: parentLabel
    label: Parent label
    description: The label in which a namespace names its parent, for rules that copy from the parent.
    group: Sources
    type: string
    default: ""
    required: false
  - variable: cluster.name
    label: Cluster name
    description: What rules that are only for some clusters go by.
    group: Sources
    type: string
    default: ""
    required: false
  - variable: cluster.labels
    label: Cluster labels
    description: What rules copy from the cluster, and select it by.
    group: Sources
    type: map[
    default: {}
    required: false
