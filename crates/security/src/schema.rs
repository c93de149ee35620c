//! How the settings are written, for the JSON Schema.
#![expect(dead_code, reason = "these types exist to be described")]

use propagator_admission::targeting::{FailurePolicy, Override, Scope};
use propagator_admission::{Action, schema_of};
use schemars::{JsonSchema, Schema};

use crate::checks::Level;
use crate::settings::{ChangePolicy, OnDifference, SeccompType, Standard};

/// Settings of the pod-security-defaults policy. Give at least one rule.
#[derive(JsonSchema)]
#[schemars(title = "pod-security-defaults settings", rename_all = "camelCase", deny_unknown_fields)]
struct Written {
    rules: Vec<SecurityRule>,
    /// The cluster's, such as v1.34. It caps the version that a namespace enforces.
    kubernetes_version: String,
    /// What the API server enforces on a namespace without the label.
    default_level: Level,
    /// Change Pods, or only reject those that would change.
    action: Action,
    /// What a namespace that cannot be read, or an annotation that holds no id, leads to.
    failure_policy: FailurePolicy,
    /// Serve only Pods and namespaces with pod-security-defaults/enabled: "true".
    opt_in: bool,
    /// The pod-security-defaults/* annotations that are honoured.
    allow_overrides: Vec<Override>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", deny_unknown_fields)]
struct SecurityRule {
    /// Unique. Messages name the rule by it.
    name: String,
    /// For each field, the highest priority that has a value wins.
    priority: i64,
    suspend: bool,
    r#match: ContainerScope,
    exclude: ContainerScope,
    /// Add what Pod Security Admission demands: at the namespace's level, or at restricted.
    standard: Standard,
    /// What happens when a container runs with another value.
    on_conflict: OnDifference,
    security_context: SecurityContext,
}

/// Every field given must hold.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct ContainerScope {
    #[schemars(flatten)]
    pods: Scope,
    /// Names or patterns of containers.
    containers: Vec<String>,
    /// Images or patterns, as the Pod spells them.
    images: Vec<String>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", deny_unknown_fields)]
struct SecurityContext {
    allow_privilege_escalation: bool,
    privileged: bool,
    read_only_root_filesystem: bool,
    run_as_non_root: bool,
    run_as_user: Id,
    run_as_group: Id,
    se_linux_options: SeLinuxOptions,
    seccomp_profile: SeccompProfile,
    fs_group_change_policy: ChangePolicy,
    fs_group: Id,
    supplemental_groups: Vec<Id>,
    capabilities: Capabilities,
}

#[derive(JsonSchema)]
#[schemars(untagged, rename_all_fields = "camelCase", deny_unknown_fields)]
enum Id {
    Number(u32),
    /// The namespace's annotation holds a number, start/size or start-end.
    Annotated {
        from_annotation: String,
        default: u32,
    },
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct SeLinuxOptions {
    user: String,
    role: String,
    r#type: String,
    level: String,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", deny_unknown_fields)]
struct SeccompProfile {
    r#type: SeccompType,
    localhost_profile: String,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Capabilities {
    add: Vec<String>,
    drop: Vec<String>,
}

pub fn json_schema() -> Schema {
    schema_of::<Written>()
}

#[test]
fn the_schema_has_exactly_the_fields_that_are_read() {
    use std::collections::BTreeSet;

    use crate::{context, settings};

    let schema = json_schema().to_value();
    for (pointer, read) in [
        ("", &settings::FIELDS[..]),
        ("/definitions/SecurityRule", &settings::RULE_FIELDS),
        ("/definitions/SecurityContext", &context::MEMBERS),
    ] {
        let described = schema.pointer(pointer).unwrap()["properties"]
            .as_object()
            .unwrap()
            .keys()
            .map(String::as_str);
        assert_eq!(BTreeSet::from_iter(described), read.iter().copied().collect());
    }
}
