// `make schema` generates this file from the types in `src/replies`. Do not edit it.

/**
 * @typedef {object} Cancelled
 * @property {boolean} isStopped
 */

/** @typedef {{read: {value: any, comments: Array<string>}} | {text: string}} Converted */

/**
 * @typedef {object} Embedded
 * @property {Overview} overview
 * @property {Array<GroupView>} groups
 * @property {number} leftOut
 * @property {Record<string, AllocationView>} allocations
 * @property {Array<SecurityView>} security
 */

/**
 * @typedef {object} Overview
 * @property {string} generatedAt
 * @property {boolean} readOnly
 * @property {number} version
 * @property {Array<ClusterView>} clusters
 */

/**
 * @typedef {object} ClusterView
 * @property {string} context
 * @property {Link} link
 * @property {ReportView | null} report
 * @property {Array<UnfinishedSave>} [unfinishedSaves]
 * @property {string | null} currentAt
 * @property {PolicyView | null} policy
 * @property {Record<string, RuleHistory>} histories
 */

/** @typedef {{state: "connecting"} | {state: "live"} | {state: "down", message: string} | {state: "forbidden", message: string} | {state: "notFound", message: string} | {state: "noSettings", message: string}} Link */

/**
 * @typedef {object} ReportView
 * @property {boolean} complete
 * @property {Array<Unlisted>} unlisted
 * @property {boolean} hasPods
 * @property {Scope} scope
 * @property {Array<string>} excludedNamespaces
 * @property {Census} census
 * @property {number} skipped
 * @property {Array<NamespaceView>} namespaces
 * @property {any} settings
 * @property {Array<KeyView>} keys
 * @property {number} moreKeys
 * @property {Array<RuleView>} rules
 * @property {Governance} governance
 * @property {Record<string, string>} choices
 * @property {Array<string>} kinds
 */

/**
 * @typedef {object} Unlisted
 * @property {string} kind
 * @property {string} cause
 */

/**
 * @typedef {object} Scope
 * @property {string | null} namespace
 * @property {string | null} labelSelector
 * @property {boolean} includesFinished
 */

/**
 * @typedef {object} Census
 * @property {number} objects
 * @property {Record<string, number>} states
 * @property {Record<string, number>} worst
 */

/**
 * @typedef {object} NamespaceView
 * @property {string} name
 * @property {Census} census
 * @property {Record<string, Record<string, number>>} pods
 */

/**
 * @typedef {object} KeyView
 * @property {string} name
 * @property {string} key
 * @property {string} field
 * @property {Coverage} pods
 * @property {Coverage} workloads
 * @property {Coverage} others
 * @property {Array<string>} namespacesWithout
 * @property {Array<string>} namespacesWithExcluded
 * @property {Array<ValueCount>} values
 * @property {boolean} hasSource
 * @property {string | null} nearestKey
 * @property {number} podsWithout
 */

/**
 * @typedef {object} Coverage
 * @property {number} correct
 * @property {number} missing
 * @property {number} wrong
 * @property {number} unassigned
 * @property {number} invalid
 * @property {number} excepted
 * @property {number} excluded
 * @property {number} terminating
 */

/**
 * @typedef {object} ValueCount
 * @property {string} value
 * @property {number} pods
 * @property {number} workloads
 */

/**
 * @typedef {object} RuleView
 * @property {string} name
 * @property {RuleState} state
 * @property {number} priority
 * @property {string} from
 * @property {Array<string>} labels
 * @property {Array<string>} annotations
 * @property {number} objects
 * @property {number} upToDate
 * @property {number} pendingRollout
 * @property {number} held
 * @property {number} invalid
 * @property {number} drifting
 * @property {number} failed
 * @property {number} unaffected
 * @property {number} withHeldKeys
 * @property {number} withPendingRollout
 * @property {number | null} coverage
 * @property {Census} census
 * @property {Array<string>} namespaces
 * @property {Record<string, Census>} choosers
 * @property {Array<Cause>} causes
 */

/** @typedef {"Completed" | "Propagating" | "Failed" | "Suspended"} RuleState */

/**
 * @typedef {object} Cause
 * @property {Status} state
 * @property {string} text
 * @property {number} count
 */

/** @typedef {"failed" | "drifting" | "invalid" | "held" | "pendingRollout" | "excepted" | "upToDate" | "unaffected" | "unassigned"} Status */

/**
 * @typedef {object} Governance
 * @property {boolean} isGoverned
 * @property {boolean} isChecked
 * @property {Array<BreachView>} breaches
 * @property {Array<ExceptionView>} exceptions
 */

/**
 * @typedef {object} BreachView
 * @property {string} namespace
 * @property {Array<string>} reasons
 */

/**
 * @typedef {object} ExceptionView
 * @property {number} index
 * @property {string} subject
 * @property {Array<string>} keys
 * @property {string} reason
 * @property {string | null} until
 * @property {number | null} daysLeft
 * @property {number} objects
 * @property {string | null} advice
 */

/**
 * @typedef {object} UnfinishedSave
 * @property {string} source
 * @property {string} time
 * @property {Array<string>} problems
 */

/**
 * @typedef {object} PolicyView
 * @property {string} name
 * @property {string} createdAt
 * @property {Array<PolicyCondition>} conditions
 */

/**
 * @typedef {object} PolicyCondition
 * @property {string} type
 * @property {string} status
 * @property {string} since
 * @property {string} message
 */

/**
 * @typedef {object} RuleHistory
 * @property {Since} exists
 * @property {Array<RuleCondition>} conditions
 */

/**
 * @typedef {object} Since
 * @property {string} time
 * @property {boolean} isExact
 */

/**
 * @typedef {object} RuleCondition
 * @property {string} type
 * @property {boolean | null} holds
 * @property {Since} since
 */

/**
 * @typedef {object} GroupView
 * @property {string} cluster
 * @property {string} namespace
 * @property {string} kind
 * @property {string} type
 * @property {Workload | null} workload
 * @property {number} count
 * @property {Array<string>} names
 * @property {Array<string>} [matches]
 * @property {Array<Members>} [members]
 * @property {Traits} traits
 * @property {Array<Finding>} findings
 * @property {Array<string>} errors
 * @property {Array<string>} notices
 */

/**
 * @typedef {object} Workload
 * @property {string} kind
 * @property {string} type
 * @property {string} name
 */

/**
 * @typedef {object} Members
 * @property {Record<string, string>} labels
 * @property {Array<string>} names
 */

/**
 * @typedef {object} Traits
 * @property {Subject} subject
 * @property {Array<Status>} states
 * @property {Billing} billing
 * @property {Record<string, RuleTraits>} rules
 * @property {Record<string, KeyTraits>} keys
 * @property {Array<number>} exceptions
 */

/** @typedef {"pod" | "workload" | "owned" | "other" | "onlyBilled"} Subject */

/** @typedef {"allocated" | "excepted" | "excluded" | "unallocated" | "wrong" | "invalid" | "waiting"} Billing */

/**
 * @typedef {object} RuleTraits
 * @property {Array<Status>} states
 * @property {Record<string, Status>} [causes]
 */

/**
 * @typedef {object} KeyTraits
 * @property {Array<Status>} states
 * @property {Standing | null} [standing]
 * @property {Billing} billing
 * @property {string | null} [value]
 */

/** @typedef {"correct" | "missing" | "wrong" | "unassigned" | "invalid" | "excepted" | "excluded" | "terminating"} Standing */

/**
 * @typedef {object} Finding
 * @property {Difference} difference
 * @property {string} place
 * @property {string} field
 * @property {string} key
 * @property {string | null} current
 * @property {string | null} wanted
 * @property {string} rule
 * @property {string} reason
 */

/** @typedef {"missing" | "conflicting" | "stale" | "pendingRollout" | "held" | "rejected" | "invalid"} Difference */

/**
 * @typedef {object} AllocationView
 * @property {Array<string>} by
 * @property {Array<string>} labels
 * @property {string} headline
 * @property {Array<Row>} rows
 * @property {number} rowCount
 * @property {Usage} total
 * @property {Usage} waiting
 * @property {boolean} complete
 * @property {Array<string>} gaps
 * @property {Array<string>} warnings
 * @property {string | null} [csv]
 */

/**
 * @typedef {object} Row
 * @property {Record<string, string | null>} values
 * @property {Billing} state
 * @property {number} pods
 * @property {number} cpuMillis
 * @property {number} memoryBytes
 * @property {Record<string, number>} extended
 * @property {number} podsWithoutRequests
 * @property {number} storageBytes
 * @property {number} loadBalancers
 * @property {number} ingresses
 */

/**
 * @typedef {object} Usage
 * @property {number} pods
 * @property {number} cpuMillis
 * @property {number} memoryBytes
 * @property {Record<string, number>} extended
 * @property {number} podsWithoutRequests
 * @property {number} storageBytes
 * @property {number} loadBalancers
 * @property {number} ingresses
 */

/**
 * @typedef {object} SecurityView
 * @property {string} cluster
 * @property {string | null} error
 * @property {string} basis
 * @property {string | null} warning
 * @property {boolean} hasASelector
 * @property {Record<string, Record<string, number>>} namespaces
 * @property {Array<string>} excludedNamespaces
 * @property {Array<JudgedWorkload>} workloads
 */

/**
 * @typedef {object} JudgedWorkload
 * @property {string} namespace
 * @property {string} kind
 * @property {string} name
 * @property {Outcome} verdict
 * @property {boolean} dependsOnModule
 * @property {Array<string>} fields
 * @property {Array<string>} checks
 * @property {Array<string>} offenders
 * @property {Array<string>} withoutUid
 * @property {Array<string>} messages
 */

/** @typedef {"passes" | "willBeFixed" | "cannotBeFixed"} Outcome */

/**
 * @typedef {object} EventView
 * @property {string | null} time
 * @property {string | null} reason
 * @property {string | null} message
 * @property {string} object
 */

/**
 * @typedef {object} Explained
 * @property {Explanation} explanation
 * @property {SourceView | null} source
 */

/**
 * @typedef {object} Explanation
 * @property {string} object
 * @property {string | null} unserved
 * @property {Array<KeyExplanation>} keys
 * @property {Array<string>} errors
 * @property {string | null} rejection
 */

/**
 * @typedef {object} KeyExplanation
 * @property {string} key
 * @property {string} field
 * @property {KeyState} state
 * @property {string | null} current
 * @property {string | null} wanted
 * @property {string | null} winner
 * @property {Array<RuleExplanation>} rules
 * @property {Array<string>} chain
 * @property {string | null} exception
 * @property {Array<Finding>} findings
 * @property {string | null} fix
 */

/** @typedef {"correct" | "missing" | "wrong" | "excepted" | "unassigned" | "stale" | "unmatched" | "invalid"} KeyState */

/**
 * @typedef {object} RuleExplanation
 * @property {string} name
 * @property {boolean} matches
 * @property {string} reason
 * @property {string | null} source
 * @property {string | null} value
 */

/**
 * @typedef {object} SourceView
 * @property {Array<SourceLabel>} labels
 * @property {Array<string>} offered
 * @property {Record<string, Array<string>>} allowed
 * @property {Array<string>} kinds
 */

/**
 * @typedef {object} SourceLabel
 * @property {string} key
 * @property {string} value
 * @property {string | null} nearest
 * @property {string | null} rule
 * @property {boolean} selfService
 * @property {Array<string> | null} kinds
 */

/**
 * @typedef {object} Failure
 * @property {string} message
 */

/**
 * @typedef {object} GroupPage
 * @property {Array<GroupView>} groups
 * @property {number} page
 * @property {number} pages
 * @property {number} objects
 */

/**
 * @typedef {object} Preview
 * @property {string} version
 * @property {Array<string>} writes
 * @property {Array<string>} warnings
 * @property {Array<string>} obstacles
 * @property {Array<ClusterEffect>} effects
 * @property {string | null} [managedBy]
 * @property {string | null} [yaml]
 * @property {string | null} [changedYaml]
 */

/**
 * @typedef {object} ClusterEffect
 * @property {string} cluster
 * @property {Effect} effect
 */

/**
 * @typedef {object} Effect
 * @property {Tally} changes
 * @property {Array<KeyEffect>} keys
 * @property {Tally} holds
 * @property {Tally} rejections
 * @property {Tally} failures
 * @property {Tally} invalid
 * @property {number} restarts
 * @property {boolean} restartsOnAnyUpdate
 * @property {number} leftBehind
 * @property {Array<Contest>} contests
 * @property {Uses} selecting
 */

/**
 * @typedef {object} Tally
 * @property {number} count
 * @property {Array<Example>} examples
 */

/**
 * @typedef {object} Example
 * @property {string} object
 * @property {number} count
 * @property {Array<string>} details
 */

/**
 * @typedef {object} KeyEffect
 * @property {string} field
 * @property {string} key
 * @property {number} gain
 * @property {number} change
 * @property {number} lose
 */

/**
 * @typedef {object} Contest
 * @property {string} key
 * @property {string} winner
 * @property {string} loser
 * @property {number} objects
 */

/**
 * @typedef {object} Uses
 * @property {Array<Use>} selectors
 * @property {Array<Unlisted>} unlisted
 */

/**
 * @typedef {object} Use
 * @property {string} key
 * @property {string} kind
 * @property {string} namespace
 * @property {string} name
 * @property {string} what
 * @property {string} path
 */

/**
 * @typedef {object} Saved
 * @property {string} outcome
 * @property {Array<string>} problems
 */

/**
 * @typedef {object} Suggestions
 * @property {Record<string, Record<string, Array<string>>>} keys
 * @property {Array<string>} kinds
 * @property {Array<string>} namespaces
 * @property {Array<string>} tables
 */

export {};
